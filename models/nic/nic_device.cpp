#include "models/nic/nic_device.hpp"

#include <algorithm>

namespace fabsim {
namespace {

// Timers run up to an eighth late (assumed), by a draw for each queue pair. Exact ones would make flows that
// lost packets together try again together, and lose them again.
RetryPolicy retryPolicy(const Nic& nic, const QueuePairSettings& settings) {
  constexpr std::int64_t kDraws = 1024;
  const auto late = [&](Time time) {
    return std::min(time + time / (8 * kDraws) * (settings.header_hash % kDraws), sim::kNever);
  };
  const Time timeout = std::max(ackTimeout(settings.transport), nic.min_timeout);
  return {late(timeout), late(std::min(nic.adaptive_timeout.value_or(timeout), timeout)),
          settings.transport.retry_count};
}

// A receiver that expects reordering cannot tell a gap from a loss.
Responder::OnGap gapRule(const Nic& nic) {
  if (nic.accepts_reordering) return Responder::OnGap::KeepAndWait;
  return nic.recovery == Recovery::GoBackN ? Responder::OnGap::DiscardAndNak : Responder::OnGap::KeepAndNak;
}

}  // namespace

NicDevice::NicDevice(NetworkDevice& host, std::uint32_t index, const Nic& settings, const NicLink& link,
                     std::vector<Completion>& completions)
    : host_(host),
      index_(index),
      uses_credits_(link.type == FabricType::InfiniBand),
      framing_(framingOf(link.type)),
      pcie_(pcieRate(settings.pcie)),
      buffer_(link.layout, settings.cell, pcieRate(settings.pcie)),
      scheduler_(settings.scheduling),
      completions_(completions),
      settings_(settings),
      speed_(link.speed) {}

void NicDevice::addQueuePair(const QueuePairSettings& settings) {
  Packet header;
  header.queue_pair = settings.remote_queue_pair;
  header.header_hash = settings.header_hash;
  header.destination = settings.destination;
  header.priority = static_cast<std::uint8_t>(settings.priority);
  queue_pairs_.push_back({header, false, Pacer(settings.rate),
                          Requester(framing_, settings.mtu, retryPolicy(settings_, settings)),
                          Responder(gapRule(settings_)), settings.owner});
}

void NicDevice::onTimer(Timer timer) {
  if (timer == Transmit) {
    transmit();
  } else if (timer == Store) {
    store();
  } else if (timer == Timeout) {
    checkDeadlines();
  } else {
    port_.refreshPauses(host_);
    setTimer(Refresh, port_.nextRefresh());
  }
}

}  // namespace fabsim

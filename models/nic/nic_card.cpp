#include "models/nic/nic_card.hpp"

#include <algorithm>

#include "sim/random.hpp"

namespace fabsim {
namespace {

// Timers run up to an eighth late (assumed), by a draw for each queue pair. Exact ones would make flows that
// lost packets together try again together, and lose them again.
RetryPolicy retryPolicy(const Nic& nic, const QueuePairSettings& settings, std::size_t index) {
  constexpr std::int64_t kDraws = 1024;
  const std::int64_t draw = sim::RandomStream(settings.qpn, "timer", index).below(kDraws);
  const auto late = [&](Time time) { return std::min(time + time / (8 * kDraws) * draw, sim::kNever); };
  // Linux probes for a lost tail before its least timeout of 200 ms (after 10 ms: assumed), and backs off to
  // 120 s.
  if (settings.transport.sockets) return {milliseconds(120'000), late(milliseconds(10)), 15};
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

void NicCard::addQueuePair(const QueuePairSettings& given) {
  const Encapsulation& wire = given.encapsulation;
  const bool tcp = given.transport.sockets;
  Packet header;
  header.queue_pair = given.remote_queue_pair & 0x3FFFFFFF;
  header.keeps_order = wire.keeps_order;
  header.ecn_capable = wire.ecn_capable;
  header.priority = static_cast<std::uint8_t>(wire.priority);
  const SendWindow window = tcp ? SendWindow(given.tcp_window / Bytes(wire.payload)) : SendWindow();
  queue_pairs.push_back(
      {header, nullptr, given.route, false, Pacer(given.rate),
       Requester(wire.framing, wire.payload, retryPolicy(settings, given, queue_pairs.size()), window),
       Responder(tcp ? Responder::OnGap::KeepAndNak : gapRule(settings)), given.owner});
}

}  // namespace fabsim

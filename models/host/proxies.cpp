#include "models/host/proxies.hpp"

#include <algorithm>

namespace fabsim {
namespace {

constexpr Bytes kClearToSendSize{64};
constexpr int kHopper = 90;

}  // namespace

Proxies::Proxies(HostDevice& host, const KernelPlan& plan, Kernels& kernels)
    : host_(host),
      plan_(plan),
      kernels_(kernels),
      timing_(host.settings().proxy),
      id_(host.addApplication(*this)),
      thread_free_at_(host.settings().gpus) {}

std::uint32_t Proxies::addSender(QueuePairRef queue_pair, int gpu, std::uint32_t buffer) {
  connections_.push_back({queue_pair, gpu, buffer, true, {}, 0, 0, 0});
  return static_cast<std::uint32_t>(connections_.size()) - 1;
}

std::uint32_t Proxies::addReceiver(QueuePairRef queue_pair, int gpu, std::uint32_t buffer,
                                   std::int64_t messages) {
  const auto index = static_cast<std::uint32_t>(connections_.size());
  connections_.push_back({queue_pair, gpu, buffer, false, {}, 0, 0, messages});
  host_.setAlarm(plan_.start, id_, {Started, index, {}});
  return index;
}

void Proxies::produced(std::uint32_t connection, Time time, Bytes size) {
  host_.setAlarm(time + timing_.handoff, id_, {Produced, connection, size});
}

void Proxies::consumed(std::uint32_t connection, Time time) {
  host_.setAlarm(time + timing_.handoff, id_, {Consumed, connection, {}});
}

// Occupies the connection's thread, and returns when it is done.
Time Proxies::work(const Connection& connection, Time duration) {
  Time& free_at = thread_free_at_[connection.gpu];
  return free_at = std::max(free_at, host_.now()) + duration;
}

void Proxies::sendCleared(Connection& connection) {
  const bool scans_flags = plan_.operation.protocol() == nccl::Protocol::LL;
  for (; connection.cleared > 0 && !connection.produced.empty(); --connection.cleared) {
    const Bytes size = connection.produced.pop();
    const Time scan = scans_flags ? transferTime(size, timing_.flag_scan) : Time();
    host_.postWrite(work(connection, timing_.post + scan), connection.queue_pair,
                    {size, Write::Kind::WithImmediate});
  }
}

// A connection's operations run one after another: the next gets its first slots once this one is consumed.
void Proxies::clearFreeSlots(Connection& connection) {
  const std::int64_t operation = connection.consumed / connection.messages;
  if (plan_.iterations && operation == *plan_.iterations) return;
  const std::int64_t limit =
      std::min(connection.consumed + plan_.operation.window(), (operation + 1) * connection.messages);
  for (; connection.cleared < limit; ++connection.cleared) {
    host_.postWrite(work(connection, timing_.post), connection.queue_pair,
                    {kClearToSendSize, Write::Kind::Control});
  }
}

void Proxies::deliver(const Connection& connection, const Completion& completion) {
  const Time noticed = work(connection, timing_.post);
  if (plan_.operation.protocol() != nccl::Protocol::Simple) {
    // The GPU watches the flags in its own memory, and does not wait for the proxy.
    kernels_.fillSlot(connection.buffer, {completion.began, host_.now()});
    return;
  }
  const bool flushes = completion.carried_payload && host_.settings().gpu.compute_capability < kHopper;
  const Time visible = noticed + (flushes ? timing_.flush : Time()) + timing_.handoff;
  kernels_.fillSlot(connection.buffer, {visible, visible});
}

void Proxies::onAlarm(const Alarm& alarm) {
  Connection& connection = connections_[alarm.tag];
  if (alarm.kind == Produced) {
    connection.produced.push(alarm.size);
    sendCleared(connection);
  } else {
    connection.consumed += alarm.kind == Consumed ? 1 : 0;
    clearFreeSlots(connection);
  }
}

void Proxies::onCompletion(const Completion& completion) {
  Connection& connection = connections_[completion.owner.tag];
  const bool received = completion.kind == Completion::Kind::Received;
  if (!connection.sends) {
    if (received) deliver(connection, completion);
  } else if (received) {
    ++connection.cleared;
    sendCleared(connection);
  } else {
    kernels_.freeSlot(connection.buffer, work(connection, timing_.post) + timing_.handoff);
  }
}

}  // namespace fabsim

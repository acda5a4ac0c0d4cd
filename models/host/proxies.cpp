#include "models/host/proxies.hpp"

#include <algorithm>
#include <span>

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

Proxies::Connection& Proxies::add(const QueuePairs& queue_pairs, int gpu, std::uint32_t buffer) {
  Connection& connection = connections_.emplace_back();
  for (const QueuePairRef queue_pair : queue_pairs) connection.lanes.push_back({queue_pair, {}});
  connection.gpu = gpu;
  connection.buffer = buffer;
  return connection;
}

std::uint32_t Proxies::addSender(const QueuePairs& queue_pairs, int gpu, std::uint32_t buffer) {
  add(queue_pairs, gpu, buffer).sends = true;
  return static_cast<std::uint32_t>(connections_.size()) - 1;
}

std::uint32_t Proxies::addReceiver(const QueuePairs& queue_pairs, int gpu, std::uint32_t buffer,
                                   std::int64_t messages) {
  const auto index = static_cast<std::uint32_t>(connections_.size());
  add(queue_pairs, gpu, buffer).messages = messages;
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

// A message takes the next queue pair, or all of them in pieces of whole 128 bytes, the last ones perhaps
// empty.
void Proxies::post(Connection& connection, Time delay, Bytes size) {
  constexpr Bytes kAlignment{128};
  const std::int64_t pieces = plan_.splits_data ? std::ssize(connection.lanes) : 1;
  const Bytes piece = kAlignment * divideRoundingUp(size, kAlignment * pieces);
  for (std::int64_t i = 0; i < pieces; ++i) {
    const Lane& lane = connection.lanes[plan_.splits_data ? i : connection.posted % connection.lanes.size()];
    host_.postWrite(work(connection, timing_.post + (i == 0 ? delay : Time())), lane.queue_pair,
                    {std::clamp(size - piece * i, Bytes(), piece), Write::Kind::WithImmediate});
  }
  ++connection.posted;
}

// Messages complete in order, each on its slowest piece.
std::optional<Completion> Proxies::takeCompleted(Connection& connection) const {
  const std::span<Lane> all(connection.lanes);
  const std::span<Lane> lanes = plan_.splits_data ? all : all.subspan(connection.completed % all.size(), 1);
  const auto waits = [](const Lane& lane) { return lane.completions.empty(); };
  if (std::any_of(lanes.begin(), lanes.end(), waits)) return std::nullopt;
  const Completion first = lanes.front().completions.front();
  for (Lane& lane : lanes) lane.completions.pop();
  ++connection.completed;
  return first;
}

void Proxies::sendCleared(Connection& connection) {
  const bool scans_flags = plan_.operation.protocol() == nccl::Protocol::LL;
  for (; connection.cleared > 0 && !connection.produced.empty(); --connection.cleared) {
    const Bytes size = connection.produced.pop();
    const Time scan = scans_flags ? transferTime(size, timing_.flag_scan) : Time();
    post(connection, scan, size);
  }
}

// A connection's operations run one after another: the next gets its first slots once this one is consumed.
void Proxies::clearFreeSlots(Connection& connection) {
  const std::int64_t operation = connection.consumed / connection.messages;
  if (plan_.iterations && operation == *plan_.iterations) return;
  const std::int64_t limit =
      std::min(connection.consumed + plan_.operation.window(), (operation + 1) * connection.messages);
  for (; connection.cleared < limit; ++connection.cleared) {
    host_.postWrite(work(connection, timing_.post), connection.lanes.front().queue_pair,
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
  // Clear-to-sends go against the connection's direction.
  if (received == connection.sends) {
    if (!received) return;
    ++connection.cleared;
    sendCleared(connection);
    return;
  }
  connection.lanes[completion.owner.lane].completions.push(completion);
  while (const std::optional<Completion> message = takeCompleted(connection)) {
    if (received) {
      deliver(connection, *message);
    } else {
      kernels_.freeSlot(connection.buffer, work(connection, timing_.post) + timing_.handoff);
    }
  }
}

}  // namespace fabsim

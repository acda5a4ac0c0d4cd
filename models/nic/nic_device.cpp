#include "models/nic/nic_device.hpp"

#include <algorithm>

namespace fabsim {

NicDevice::NicDevice(NetworkDevice& host, std::uint32_t index, const Nic& settings,
                     const BufferLayout& layout, std::vector<Completion>& completions)
    : host_(host),
      index_(index),
      pcie_(pcieRate(settings.pcie)),
      completions_(completions),
      latency_(settings.latency),
      buffer_(layout, settings.cell, pcieRate(settings.pcie)) {}

std::uint32_t NicDevice::addQueuePair(const QueuePairSettings& settings) {
  queue_pairs_.emplace_back(settings);
  return queuePairCount() - 1;
}

inline void NicDevice::enqueue(std::uint32_t queue_pair) {
  const QueuePair& sender = queue_pairs_[queue_pair];
  if (sender.allowedAt() > host_.now()) {
    rate_limited_.emplace(sender.allowedAt(), queue_pair);
    return;
  }
  classes_[sender.priority()].queue_pairs.push(queue_pair);
  has_data_ |= maskOf(sender.priority());
}

inline void NicDevice::sendAck(PriorityMask ready) {
  const std::uint32_t priority = ack_rotation_.next(ready);
  sim::Fifo<Packet>& acks = classes_[priority].acks;
  port_.transmit(host_, acks.pop());
  if (acks.empty()) has_acks_ = without(has_acks_, maskOf(priority));
}

inline void NicDevice::sendData(PriorityMask ready) {
  const std::uint32_t priority = data_rotation_.next(ready);
  sim::Fifo<std::uint32_t>& turns = classes_[priority].queue_pairs;
  const std::uint32_t queue_pair = turns.pop();
  if (turns.empty()) has_data_ = without(has_data_, maskOf(priority));
  QueuePair& sender = queue_pairs_[queue_pair];
  const Packet packet = sender.takePacket(host_.now());
  port_.transmit(host_, packet);
  // Fetching runs a packet ahead, so an acknowledgement that delays a packet costs no PCIe time.
  const Time fetch = pcie_.of(pcieBytes(packet.payload_bytes));
  fetch_free_at_ = std::max(fetch_free_at_ + fetch, host_.now());
  counters_.fetching += fetch;
  counters_.payload_sent += packet.payload_bytes;
  if (sender.hasWork()) enqueue(queue_pair);
}

// Starts a packet if one may start, and sets the timer for the next chance.
void NicDevice::transmit() {
  const Time now = host_.now();
  while (!rate_limited_.empty() && rate_limited_.top().first <= now) {
    const std::uint32_t queue_pair = rate_limited_.top().second;
    rate_limited_.pop();
    enqueue(queue_pair);
  }
  const PriorityMask paused = port_.paused(now);
  if (port_.freeAt() <= now) {
    if (const PriorityMask acks = without(has_acks_, paused); acks != 0) {
      sendAck(acks);
    } else if (const PriorityMask data = without(has_data_, paused); data != 0 && fetch_free_at_ <= now) {
      sendData(data);
    }
  }
  Time next = rate_limited_.empty() ? sim::kNever : rate_limited_.top().first;
  if (((has_acks_ | has_data_) & paused) != 0) next = std::min(next, port_.nextExpiry());
  if (without(has_data_, paused) != 0) next = std::min(next, fetch_free_at_);
  if (without(has_acks_, paused) != 0) next = now;
  setTimer(Transmit, std::max(next, port_.freeAt()));
}

void NicDevice::post(std::uint32_t queue_pair, const Write& write) {
  QueuePair& sender = queue_pairs_[queue_pair];
  const bool was_idle = !sender.hasWork();
  sender.post(write, host_.now());
  if (!was_idle) return;
  if (has_data_ == 0) fetch_free_at_ = std::max(fetch_free_at_, host_.now());
  enqueue(queue_pair);
  transmit();
}

inline void NicDevice::drain() {
  const PriorityMask resumed = buffer_.drain(host_.now()) & port_.pausing();
  if (resumed == 0) return;
  port_.resumePeer(host_, resumed);
  setTimer(Refresh, port_.nextRefresh());
}

void NicDevice::answer(const Pending& pending) {
  const Packet& packet = pending.packet;
  QueuePair& receiver = queue_pairs_[packet.queue_pair];
  if (packet.is(Packet::Ack)) {
    if (receiver.acknowledge(packet))
      completions_.push_back({Completion::Kind::Sent, receiver.owner(), {}, false});
    return;
  }
  if (packet.is(Packet::Last)) {
    completions_.push_back(
        {Completion::Kind::Received, receiver.owner(), pending.began, packet.payload_bytes > 0});
  }
  classes_[receiver.priority()].acks.push(receiver.ackOf(packet));
  has_acks_ |= maskOf(receiver.priority());
  transmit();
}

// Answers what has reached memory. While the switch is paused, every departure may be the one that resumes
// it.
void NicDevice::store() {
  while (!pending_.empty() && pending_.front().stored_at <= host_.now()) answer(pending_.pop());
  drain();
  const Time next_answer = pending_.empty() ? sim::kNever : pending_.front().stored_at;
  setTimer(Store, port_.pausing() == 0 ? next_answer : std::min(next_answer, buffer_.nextDeparture()));
}

void NicDevice::onPacket(const Packet& packet) {
  drain();
  const std::optional<Time> stored_at = buffer_.admit(packet, host_.now());
  if (!stored_at) {
    const bool lossless = buffer_.isLossless(packet.priority);
    host_.drops().record(host_, index_, packet,
                         lossless ? DropCause::NicHeadroom : DropCause::NicLossyBuffer);
    return;
  }
  counters_.payload_received += packet.payload_bytes;
  const bool was_quiet = pending_.empty();
  QueuePair& receiver = queue_pairs_[packet.queue_pair];
  if (packet.is(Packet::Ack)) {
    pending_.push({*stored_at, {}, packet});
  } else if (receiver.expects(packet)) {
    const Time began = receiver.receive(packet, *stored_at);
    if (packet.is(Packet::WantsAck)) pending_.push({*stored_at, began, packet});
  }
  const PriorityMask to_pause = without(buffer_.aboveXoff(packet.priority), port_.pausing());
  if (to_pause != 0) {
    port_.pausePeer(host_, to_pause);
    setTimer(Refresh, port_.nextRefresh());
  }
  if (to_pause != 0 || (was_quiet && !pending_.empty())) store();
}

void NicDevice::onPause(PauseFrame frame) {
  port_.obey(host_.now(), frame);
  transmit();
}

void NicDevice::onTimer(Timer timer) {
  if (timer == Transmit) {
    transmit();
  } else if (timer == Store) {
    store();
  } else {
    port_.refreshPauses(host_);
    setTimer(Refresh, port_.nextRefresh());
  }
}

}  // namespace fabsim

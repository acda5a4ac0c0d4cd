#include <algorithm>

#include "models/nic/nic_device.hpp"

namespace fabsim {

inline void NicDevice::drain() {
  const PriorityMask resumed = buffer_.drain(host_.now()) & port_.pausing();
  if (resumed == 0) return;
  port_.resumePeer(host_, resumed);
  setTimer(Refresh, port_.nextRefresh());
}

void NicDevice::handle(const Pending& pending) {
  const Response& response = pending.response;
  QueuePair& local = queue_pairs_[pending.queue_pair];
  if (pending.arrived) {
    const int completed = local.requester.onResponse(response.sequence, response.flags, host_.now());
    completions_.insert(completions_.end(), completed, {Completion::Kind::Sent, local.owner, {}, false});
    watch(pending.queue_pair);
    wake(pending.queue_pair);
    return;
  }
  if (response.completes_message) {
    completions_.push_back(
        {Completion::Kind::Received, local.owner, response.began, response.carried_payload});
  }
  Packet packet = local.header;
  packet.sequence = response.sequence;
  packet.flags = response.flags;
  packet.frame_bytes = static_cast<std::uint16_t>(framing_.ackBytes());
  sendResponse(packet);
}

// Handles what has reached memory. While the switch is paused, every departure may be the one that resumes
// it.
void NicDevice::store() {
  while (!pending_.empty() && pending_.front().stored_at <= host_.now()) handle(pending_.pop());
  drain();
  const Time next = pending_.empty() ? sim::kNever : pending_.front().stored_at;
  setTimer(Store, port_.pausing() == 0 ? next : std::min(next, buffer_.nextDeparture()));
}

// Returns when the packet will be in memory, or nothing if it is dropped.
inline std::optional<Time> NicDevice::admit(const Packet& packet) {
  if (uses_credits_) {
    const Time stored_at = buffer_.store(packet, host_.now());
    port_.returnCredits(host_, packet, stored_at);
    return stored_at;
  }
  drain();
  const std::optional<Time> stored_at = buffer_.admit(packet, host_.now());
  if (!stored_at) {
    const bool lossless = buffer_.isLossless(packet.priority);
    host_.drops().record(host_, index_, packet,
                         lossless ? DropCause::NicHeadroom : DropCause::NicLossyBuffer);
  }
  if (const PriorityMask full = without(buffer_.aboveXoff(packet.priority), port_.pausing()); full != 0) {
    port_.pausePeer(host_, full);
    setTimer(Refresh, port_.nextRefresh());
    store();
  }
  return stored_at;
}

void NicDevice::notifyOfCongestion(QueuePair& receiver) {
  if (!settings_.dcqcn || host_.now() < receiver.next_cnp_at) return;
  receiver.next_cnp_at = host_.now() + settings_.dcqcn->min_time_between_cnps;
  Packet cnp = receiver.header;
  cnp.flags = Packet::Cnp;
  cnp.priority = static_cast<std::uint8_t>(priorityOf(4 * settings_.dcqcn->cnp_dscp));
  cnp.frame_bytes = static_cast<std::uint16_t>(framing_.cnpBytes());
  sendResponse(cnp);
}

void NicDevice::onPacket(const Packet& packet) {
  QueuePair& local = queue_pairs_[packet.queue_pair];
  if (packet.is(Packet::Cnp)) {
    if (!settings_.dcqcn) return;
    ++local.cnps_handled;
    local.pacer.onNotification(host_.now(), *settings_.dcqcn, speed_);
    return;
  }
  const std::optional<Time> stored_at = admit(packet);
  if (!stored_at) return;
  counters_.payload_received += packet.payload_bytes;
  if (packet.is(Packet::Marked)) notifyOfCongestion(local);

  const bool was_quiet = pending_.empty();
  if (packet.is(Packet::Ack) || packet.is(Packet::Nak)) {
    pending_.push({*stored_at, packet.queue_pair, true, {packet.sequence, packet.flags, false, false, {}}});
  } else {
    local.responder.receive(packet, *stored_at, responses_);
    for (const Response& response : responses_)
      pending_.push({*stored_at, packet.queue_pair, false, response});
    responses_.clear();
  }
  if (was_quiet && !pending_.empty()) store();
}

}  // namespace fabsim

#include "models/transport/responder.hpp"

namespace fabsim {

void Responder::receiveOutOfOrder(const Packet& packet, Time stored_at, std::vector<Response>& responses) {
  const auto respond = [&](std::uint32_t sequence, int flags) {
    responses.push_back({sequence, static_cast<std::uint8_t>(flags), false, false, {}});
  };
  if (precedes(packet.sequence, expected_)) {
    // The first acknowledgement may have been lost.
    if (packet.is(Packet::WantsAck)) respond(expected_, Packet::Ack);
    return;
  }
  if (packet.sequence == expected_ && early_.empty()) return accept(arrivalOf(packet), stored_at, responses);
  if (on_gap_ == OnGap::DiscardAndNak) {
    if (!nak_sent_) respond(expected_, Packet::Ack | Packet::Nak);
    nak_sent_ = true;
    return;
  }
  const std::uint32_t position = packet.sequence - expected_;
  while (early_.size() <= position) {
    if (on_gap_ == OnGap::KeepAndNak && early_.size() < position)
      respond(expected_ + early_.size(), Packet::Nak);
    early_.push({});
  }
  early_[position] = arrivalOf(packet);

  // One acknowledgement covers all that this packet puts in order, apart from those that complete messages.
  bool ack_owed = false;
  while (!early_.empty() && early_.front().present) {
    Arrival arrival = early_.pop();
    ack_owed = !arrival.last && (ack_owed || arrival.wants_ack);
    arrival.wants_ack = arrival.last;
    accept(arrival, stored_at, responses);
  }
  if (ack_owed) respond(expected_, Packet::Ack);
}

}  // namespace fabsim

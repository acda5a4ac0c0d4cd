#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "models/link/packet.hpp"
#include "models/nic/roce.hpp"

namespace fabsim {

// Whom a queue pair's completions are for. The NIC only hands it back.
struct Owner {
  std::uint32_t application = 0;
  std::uint32_t tag = 0;
};

struct QueuePairSettings {
  Owner owner;
  std::uint32_t remote_queue_pair = 0;
  Address destination;
  std::uint32_t header_hash = 0;
  int priority = 0;
  int mtu = 0;
  std::optional<Rate> rate;  // of payload
};

struct Write {
  enum class Kind : std::uint8_t { Plain, WithImmediate, Control };

  Bytes size;
  Kind kind = Kind::Plain;
};

// One end of a reliable connection: it cuts RDMA writes into packets, and tracks sequence numbers both ways.
class QueuePair {
 public:
  // Assumed: NICs coalesce acknowledgements, to about one for this many packets and one for each message's
  // end.
  static constexpr std::uint32_t kPacketsPerAck = 16;

  explicit QueuePair(const QueuePairSettings& settings)
      : mtu_(settings.mtu), paced_(settings.rate.has_value()), owner_(settings.owner) {
    header_.queue_pair = settings.remote_queue_pair;
    header_.header_hash = settings.header_hash;
    header_.destination = settings.destination;
    header_.priority = static_cast<std::uint8_t>(settings.priority);
    if (settings.rate) pace_ = Pace(*settings.rate);
  }

  Owner owner() const { return owner_; }
  std::uint32_t priority() const { return header_.priority; }
  bool hasWork() const { return !writes_.empty(); }
  bool sentData() const { return sent_data_; }

  // When its rate limit lets the next packet start.
  Time allowedAt() const { return allowed_at_; }

  void post(const Write& write, Time now) {
    if (!hasWork()) allowed_at_ = std::max(allowed_at_, now);
    sent_data_ |= write.kind != Write::Kind::Control;
    writes_.push(write);
  }

  Packet takePacket(Time now) {
    const Write& write = writes_.front();
    const std::int64_t left = write.size.count() - offset_;
    const bool first = offset_ == 0;
    const bool last = left <= mtu_;
    const auto payload = static_cast<std::uint32_t>(std::min(left, mtu_));
    const bool immediate = last && write.kind == Write::Kind::WithImmediate;
    const bool wants_ack = last || (header_.sequence + 1) % kPacketsPerAck == 0;

    Packet packet = header_;
    packet.payload_bytes = static_cast<std::uint16_t>(payload);
    packet.frame_bytes = static_cast<std::uint16_t>(roce::writeFrameBytes(payload, first, immediate));
    packet.flags = static_cast<std::uint8_t>((first ? Packet::First : 0) | (last ? Packet::Last : 0) |
                                             (wants_ack ? Packet::WantsAck : 0) |
                                             (write.kind == Write::Kind::Control ? 0 : Packet::Data));
    offset_ += payload;
    if (last) {
      unacknowledged_ends_.push(header_.sequence);
      writes_.pop();
      offset_ = 0;
    }
    ++header_.sequence;
    // A packet that had to wait for the port may be made up for, but no more than that.
    if (paced_) allowed_at_ = std::max(allowed_at_ + pace_.of(payload), now);
    return packet;
  }

  // True if the acknowledgement completes a write. Every write's end is acknowledged, so it completes at most
  // one.
  bool acknowledge(const Packet& ack) {
    if (unacknowledged_ends_.empty() || unacknowledged_ends_.front() != ack.sequence) return false;
    unacknowledged_ends_.pop();
    return true;
  }

  // False for a packet that follows a lost one.
  bool expects(const Packet& packet) const { return packet.sequence == expected_; }

  // Returns when the packet's message began to reach memory.
  Time receive(const Packet& packet, Time stored_at) {
    ++expected_;
    if (packet.is(Packet::First)) message_began_ = stored_at;
    return message_began_;
  }

  Packet ackOf(const Packet& packet) const {
    Packet ack = header_;
    ack.sequence = packet.sequence;
    ack.frame_bytes = roce::kAckFrameBytes;
    ack.flags = Packet::Ack;
    return ack;
  }

 private:
  Packet header_;  // of the next packet
  std::int64_t offset_ = 0;
  std::int64_t mtu_;
  sim::Fifo<Write> writes_;
  Time allowed_at_;
  Pace pace_;
  bool paced_;
  bool sent_data_ = false;
  std::uint32_t expected_ = 0;
  Time message_began_;
  Owner owner_;
  sim::Fifo<std::uint32_t> unacknowledged_ends_;
};

}  // namespace fabsim

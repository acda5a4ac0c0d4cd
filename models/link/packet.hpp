#pragma once

#include <cstdint>

#include "models/topology/routes.hpp"
#include "sim/process.hpp"

namespace fabsim {

// What Ethernet adds to every frame on the wire: preamble 8, gap 12.
inline constexpr std::uint32_t kPreambleAndGap = 20;
inline constexpr std::uint32_t kSmallestFrame = 64;

// A frame without its payload.
struct Packet {
  enum Flag : std::uint8_t {
    First = 1,  // of a message
    Last = 2,
    WantsAck = 4,
    Ack = 8,
    Data = 16,  // neither an acknowledgement nor a transport's own message
  };

  std::uint32_t queue_pair = 0;  // its index in the receiving NIC
  std::uint32_t header_hash = 0;
  std::uint32_t sequence = 0;
  Address destination;
  std::uint16_t frame_bytes = 0;  // from the MAC header to the FCS
  std::uint16_t payload_bytes = 0;
  std::uint16_t ingress_port = 0;  // while a switch holds it
  std::uint8_t priority = 0;
  std::uint8_t flags = 0;

  bool is(Flag flag) const { return (flags & flag) != 0; }
};

// Pause frames have wires of their own, and carry their two fields in a packet's.
struct PauseFrame {
  std::uint8_t priorities = 0;
  std::uint16_t quanta = 0;  // zero resumes

  Packet encode() const {
    Packet packet;
    packet.priority = priorities;
    packet.sequence = quanta;
    return packet;
  }
  static PauseFrame decode(const Packet& packet) {
    return {packet.priority, static_cast<std::uint16_t>(packet.sequence)};
  }
};

using NetworkProcess = sim::Process<Packet>;

}  // namespace fabsim

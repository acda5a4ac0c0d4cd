#pragma once

#include <cstdint>
#include <optional>

#include "models/nic/pacer.hpp"
#include "models/nic/responder.hpp"

namespace fabsim {

// Whom a queue pair's completions are for. The NIC only hands it back.
struct Owner {
  std::uint32_t application = 0;
  std::uint32_t tag = 0;
  std::uint32_t lane = 0;  // among the queue pairs that share the tag
};

struct QueuePairSettings {
  Owner owner;
  std::uint32_t remote_queue_pair = 0;
  Address destination;
  std::uint32_t header_hash = 0;
  int priority = 0;
  int mtu = 0;
  std::optional<Rate> rate;  // of payload
  Transport transport;
};

// One end of a reliable connection.
struct QueuePair {
  Packet header;        // the addresses of all that it sends
  bool queued = false;  // for its turn at the port, or for its pacer
  Pacer pacer;
  Requester requester;
  Responder responder;
  Owner owner;
  Time watched_until = sim::kNever;  // its entry among the NIC's deadlines
  Time next_cnp_at = Time();
  std::int64_t cnps_handled = 0, timeouts = 0;
};

}  // namespace fabsim

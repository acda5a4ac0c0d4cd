#pragma once

#include <cstdint>
#include <optional>

#include "models/link/packet.hpp"

namespace fabsim {

enum class DropCause { LossyQueue, Headroom, HeadroomPool, NicLossyBuffer, NicHeadroom };

struct Drop {
  Time time;
  int ingress_port = 0;
  int priority = 0;
  DropCause cause = DropCause::LossyQueue;
};

// The packets that one device had no room for.
struct DropLog {
  std::int64_t packets = 0;
  std::int64_t payload_bytes = 0;
  std::optional<Drop> first;

  void record(const NetworkProcess& device, std::uint32_t ingress_port, const Packet& packet,
              DropCause cause) {
    ++packets;
    payload_bytes += packet.payload_bytes;
    if (!first) first = Drop{device.now(), static_cast<int>(ingress_port), packet.priority, cause};
  }
};

}  // namespace fabsim

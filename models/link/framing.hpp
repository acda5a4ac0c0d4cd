#pragma once

#include <cstdint>

#include "scenarios/scenario.hpp"

namespace fabsim {

// What a fabric adds to a payload, as Linux's ib_pack.h has it.
struct Framing {
  static constexpr std::uint32_t kReth = 16;  // on a write's first packet
  static constexpr std::uint32_t kImmediate = 4;
  static constexpr std::uint32_t kAeth = 4;
  static constexpr std::uint32_t kCnpPadding = 16;

  std::uint8_t headers = 0;
  std::uint8_t gap = 0;            // on the wire, but in no buffer
  std::uint8_t control_frame = 0;  // a pause, or a credit update

  // The BTH pads a payload to whole words.
  constexpr std::uint32_t writeBytes(std::uint32_t payload, bool first, bool immediate) const {
    return headers + (payload + 3) / 4 * 4 + (first ? kReth : 0) + (immediate ? kImmediate : 0);
  }
  constexpr std::uint32_t ackBytes() const { return headers + kAeth; }
  constexpr std::uint32_t cnpBytes() const { return headers + kCnpPadding; }
};

// Ethernet 14, IPv4 20, UDP 8, BTH 12, ICRC 4, FCS 4; preamble 8 and gap 12.
inline constexpr Framing kRoceFraming{62, 20, 64};

// LRH 8, BTH 12, ICRC 4, VCRC 2.
inline constexpr Framing kInfiniBandFraming{26, 0, 6};

constexpr Framing framingOf(FabricType type) {
  return type == FabricType::InfiniBand ? kInfiniBandFraming : kRoceFraming;
}

}  // namespace fabsim

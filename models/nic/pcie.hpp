#pragma once

#include <cstdint>

#include "scenarios/scenario.hpp"

namespace fabsim {

// Each way, after 128b/130b coding: 8 GT/s a lane in generation 3, doubling since.
constexpr Rate pcieRate(Pcie slot) {
  return Rate((gigabitsPerSecond(8).count() << (slot.generation - 3)) * slot.lanes / 130 * 128);
}

// Data crosses in packets of 256 bytes, each with 24 of overhead.
inline constexpr std::uint32_t kPciePayload = 256;
constexpr std::uint32_t pcieBytes(std::uint32_t payload) {
  return payload + (payload + kPciePayload - 1) / kPciePayload * 24;
}

}  // namespace fabsim

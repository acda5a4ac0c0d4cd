#pragma once

#include <bit>
#include <cstdint>

#include "scenarios/scenario.hpp"

namespace fabsim {

// A PrioritySet as the packet path holds it: bit p is priority p.
using PriorityMask = std::uint8_t;

constexpr PriorityMask maskOf(std::uint32_t priority) { return static_cast<PriorityMask>(1U << priority); }
inline PriorityMask maskOf(const PrioritySet& set) { return static_cast<PriorityMask>(set.to_ulong()); }
constexpr PriorityMask without(PriorityMask mask, PriorityMask others) {
  return static_cast<PriorityMask>(mask & ~others);
}

constexpr std::uint32_t highestOf(PriorityMask mask) { return kPriorities - 1 - std::countl_zero(mask); }

}  // namespace fabsim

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

// Gives the priorities that have something to send a packet each in turn.
class PriorityRotation {
 public:
  std::uint32_t next(PriorityMask ready) {
    const int first = last_ + 1;
    last_ = static_cast<std::uint8_t>((first + std::countr_zero(std::rotr(ready, first))) % kPriorities);
    return last_;
  }

 private:
  std::uint8_t last_ = 0;
};

}  // namespace fabsim

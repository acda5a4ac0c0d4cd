#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "models/link/priority_mask.hpp"

namespace fabsim {

// Chooses among the priorities that have a packet ready at a port: strict ones first, then the others by
// start-time fair queueing, which gives each its weight's share of the bytes.
class Scheduler {
 public:
  // The settings must outlive the scheduler.
  explicit Scheduler(const Scheduling& settings) : settings_(&settings) {}

  // Calls `send(priority)`, which returns the bytes that it sent.
  template <class Send>
  void serve(PriorityMask ready, Send send) {
    const bool contended = (ready & (ready - 1)) != 0;
    const PriorityMask first = contended ? ready & maskOf(settings_->strict) : ready;
    const std::uint32_t priority = first != 0 ? highestOf(first) : fairest(ready);
    const std::int64_t bytes = send(priority);
    if (first == 0) finish_[priority] = clock_ + bytes * kScale / settings_->weights[priority];
  }

 private:
  static constexpr std::int64_t kScale = 4096;

  std::uint32_t fairest(PriorityMask ready) {
    std::uint32_t chosen = highestOf(ready);
    for (PriorityMask rest = ready; rest != 0; rest &= rest - 1) {
      const int priority = std::countr_zero(rest);
      if (finish_[priority] < finish_[chosen]) chosen = priority;
    }
    clock_ = std::max(clock_, finish_[chosen]);
    return chosen;
  }

  const Scheduling* settings_;
  std::int64_t clock_ = 0;
  std::array<std::int64_t, kPriorities> finish_{};
};

}  // namespace fabsim

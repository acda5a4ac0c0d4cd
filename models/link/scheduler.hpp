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
  [[gnu::always_inline]] void serve(PriorityMask ready, Send send) {
    const bool contended = (ready & (ready - 1)) != 0;
    const std::uint32_t priority = contended ? choose(ready) : highestOf(ready);
    const std::int64_t bytes = send(priority);
    if (contended) charge(priority, bytes);
  }

 private:
  static constexpr std::int64_t kScale = 4096;

  std::uint32_t choose(PriorityMask ready) {
    const PriorityMask strict = ready & maskOf(settings_->strict);
    const PriorityMask others = without(ready, strict);
    const bool yields =
        others != 0 && settings_->high_limit && strict_bytes_ >= std::max(1, *settings_->high_limit * 4096);
    return strict != 0 && !yields ? highestOf(strict) : fairest(others);
  }

  void charge(std::uint32_t priority, std::int64_t bytes) {
    if (settings_->strict[priority]) {
      strict_bytes_ += bytes;
    } else {
      strict_bytes_ = 0;
      finish_[priority] = clock_ + bytes * kScale / settings_->weights[priority];
    }
  }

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
  std::int64_t strict_bytes_ = 0;  // since another priority had a turn
  std::array<std::int64_t, kPriorities> finish_{};
};

}  // namespace fabsim

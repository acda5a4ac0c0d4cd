#pragma once

#include <array>
#include <bitset>
#include <optional>

namespace fabsim {

inline constexpr int kPriorities = 8;
using PrioritySet = std::bitset<kPriorities>;

// Under trust `dscp` with the default map: DSCP = traffic class / 4, priority = DSCP / 8.
constexpr int dscpOf(int traffic_class) { return traffic_class >> 2; }
constexpr int priorityOf(int traffic_class) { return dscpOf(traffic_class) >> 3; }

// How a port shares its link among priorities, or virtual lanes.
struct Scheduling {
  PrioritySet strict;                      // served first, the highest first
  std::array<int, kPriorities> weights{};  // the others' shares, in bytes
  std::optional<int> high_limit{};         // the strict ones yield for a packet after so many times 4 KiB

  bool operator==(const Scheduling&) const = default;
};

}  // namespace fabsim

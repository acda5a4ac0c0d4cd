#pragma once

#include <array>

#include "scenarios/scenario.hpp"

namespace fabsim {

// One row of the driver's `qos/buffer_size` listing.
struct BufferThresholds {
  Bytes size, xoff, xon;
  PrioritySet paused;  // empty for a lossy buffer
};

struct BufferLayout {
  std::array<int, kPriorities> prio2buffer{};
  std::array<BufferThresholds, kPriorities> buffers{};
};

// The firmware's layout, or the driver's once software has written one. Refuses what the driver refuses.
BufferLayout mlx5BufferLayout(const Nic& nic, Rate link_speed, const SourceMap& source);

}  // namespace fabsim

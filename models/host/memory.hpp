#pragma once

#include <optional>

namespace fabsim {

// Where a queue pair's payload comes from and goes to.
struct Memory {
  std::optional<int> gpu;  // absent: host memory near the NIC
  bool staged = false;     // the GPU's data passes through host memory
};

}  // namespace fabsim

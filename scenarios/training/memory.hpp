#pragma once

#include "scenarios/training/layout.hpp"

namespace fabsim::training {

// The bytes on one GPU of a stage at its fullest, without workspaces, buffers and fragmentation.
struct MemoryUse {
  double state = 0;  // weights, gradients and Adam's
  double activations = 0;

  double total() const { return state + activations; }
};

MemoryUse memoryOf(const Layout& layout, int stage);

}  // namespace fabsim::training

#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "sim/units.hpp"

namespace fabsim::hwrun {

// Stands in for computing: a kernel of one thread that watches the GPU's clock. Everything throws Failure.
class Delay {
 public:
  // On the selected GPU.
  Delay();

  void queue(Time duration, cudaStream_t stream) const;

 private:
  CUfunction kernel_ = nullptr;
  decltype(&cuLaunchKernel) launch_ = nullptr;
};

}  // namespace fabsim::hwrun

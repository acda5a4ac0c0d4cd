#pragma once

#include "hwrun/protocol.hpp"

// A profiler that NCCL 2.27 and later find in the program itself, under NCCL_PROFILER_PLUGIN=STATIC_PLUGIN.
// Unless it is watching, NCCL sends it no events, so that timed operations are not disturbed.
namespace fabsim::hwrun::profiler {

// Applies to the operations that are queued until stopWatching().
void watch(bool messages);
// Likewise, but notes only what NCCL is asked. What is queued from now on is one call.
void watchNextCall();
void stopWatching();

// Waits until this process's proxy thread has finished with the watched operations.
Observation collect();

}  // namespace fabsim::hwrun::profiler

#pragma once

#include "hwrun/protocol.hpp"
#include "scenarios/measurements/measurement.hpp"

namespace fabsim::hwrun {

// Rank 0's calls, from what NCCL told each rank's profiler. `kinds` names that rank's communicators.
std::vector<measured::Calls> observedCalls(const std::vector<Observation>& by_rank,
                                           const std::vector<std::string>& kinds);

}  // namespace fabsim::hwrun

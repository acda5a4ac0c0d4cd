#pragma once

#include "models/simulation/simulator.hpp"
#include "models/workload/effort.hpp"

// What one simulation asks of this machine.
namespace fabsim {

// Of one iteration.
Effort effortOf(const Cluster& cluster, const SimulationPlan& plan);

// Throws InputError if it needs more memory than there is.
void checkMemory(const Cluster& cluster, const RunOptions& options, const SimulationPlan& plan);

Bytes memoryOf(const Cluster& cluster, const SimulationPlan& plan);
std::string describeMemory(Bytes memory);

}  // namespace fabsim

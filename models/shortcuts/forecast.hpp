#pragma once

#include "models/shortcuts/precision.hpp"
#include "models/simulation/options.hpp"
#include "models/simulation/simulator.hpp"
#include "models/workload/effort.hpp"

// What users are told of a run's cost. No result depends on it.
namespace fabsim {

// Of one iteration.
Effort effortOf(const Cluster& cluster, const SimulationPlan& plan);

// Throws InputError if it needs more memory than there is.
void checkMemory(const Cluster& cluster, const RunOptions& options, const SimulationPlan& plan);

// Warns of a run that will take long or much memory, by the plan of its largest size.
void announce(const Cluster& cluster, const RunOptions& options, const SimulationPlan& largest,
              const Precision& precision);

// Whether such a run would be announced.
bool isLarge(const Cluster& cluster, const RunOptions& options, const SimulationPlan& largest,
             const Precision& precision);

}  // namespace fabsim

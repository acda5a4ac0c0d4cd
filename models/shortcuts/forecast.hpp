#pragma once

#include "models/shortcuts/precision.hpp"
#include "models/simulation/demands.hpp"

// What users are told of a run's cost. No result depends on it.
namespace fabsim {

// Warns of a run that will take long or much memory, by the plan of its largest size.
void announce(const Cluster& cluster, const RunOptions& options, const SimulationPlan& largest,
              const Precision& precision);

// Whether such a run would be announced.
bool isLarge(const Cluster& cluster, const RunOptions& options, const SimulationPlan& largest,
             const Precision& precision);

}  // namespace fabsim

#pragma once

#include "models/shortcuts/precision.hpp"
#include "models/simulation/demands.hpp"

// What users are told of a run's cost. No result depends on it.
namespace fabsim {

// Warns of a run that will take long or much memory, by the plan of its largest size. `reduce` gives what
// would be simulated of it, which is dear to find, and so only asked for a large run.
void announce(const Cluster& cluster, const RunOptions& options, const Precision& precision,
              SimulationPlan largest, const std::function<SimulationPlan(const SimulationPlan&)>& reduce);

}  // namespace fabsim

#pragma once

#include "models/shortcuts/precision.hpp"
#include "models/simulation/simulator.hpp"

namespace fabsim {

// The first job's training step, from a timeline of its tasks whose calls are timed by probes. It probes what
// leaves the step's time most in doubt, until that is small. Nothing if it was interrupted.
std::optional<SimulationResult> probeStep(const Cluster& cluster, const RunOptions& options,
                                          const Precision& precision, Simulator& simulator);

}  // namespace fabsim

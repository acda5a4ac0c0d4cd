#pragma once

#include "models/shortcuts/step/probed_pacing.hpp"

namespace fabsim {

// What the whole step would have shown of the fabric. Each probe's counters are scaled to the calls that it
// stands for, and the loads are those of the probe that stands for most time on the network.
SimulationResult observeStep(std::span<const Source> sources, const Footprints& footprints,
                             const ProbedPacing& pacing, const StepTimes& times);

}  // namespace fabsim

#pragma once

#include <string>

#include "models/run/result.hpp"

namespace fabsim {

// "128 MiB", or "1000 B" where no larger unit divides it.
std::string describeSize(Bytes size);

// A sentence on what limited a finished simulation, from how busy its resources were.
std::string explainLimit(FabricType type, const SimulationResult& simulation);

// The finished simulation of the largest size, if there is one.
const SimulationResult* largestFinished(const RunResult& result);

}  // namespace fabsim

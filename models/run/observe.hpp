#pragma once

#include "models/run/workload.hpp"

namespace fabsim {

// Reads a stopped network's counters, and finds the busiest of the resources that the measured job used.
// That job made the first `connections` of the network's.
Observations observe(Network& network, const Workload& measured, std::size_t connections);

}  // namespace fabsim

#pragma once

#include "models/run/workload.hpp"

namespace fabsim {

// Reads a stopped network's counters, and finds the busiest of the resources that the measured job used.
Observations observe(Network& network, const Workload& measured);

}  // namespace fabsim

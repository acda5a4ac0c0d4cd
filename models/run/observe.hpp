#pragma once

#include "models/run/workload.hpp"

namespace fabsim {

// Reads a stopped network's counters and finds its busiest resources.
Observations observe(Network& network, const Workload& measured);

// Throws std::logic_error if payload has appeared or vanished, or a link has beaten its rate. Every run ends
// with it.
void checkInvariants(Network& network);

}  // namespace fabsim

#pragma once

#include "models/run/network.hpp"

namespace fabsim {

// Throws std::logic_error if payload has appeared or vanished, or a link has beaten its rate. Every run ends
// with it.
void checkInvariants(Network& network, bool trains);

}  // namespace fabsim

#pragma once

#include "models/cluster/network.hpp"

namespace fabsim {

// Throws std::logic_error unless every byte of payload is accounted for, and no link has beaten its rate.
void checkInvariants(Network& network);

}  // namespace fabsim

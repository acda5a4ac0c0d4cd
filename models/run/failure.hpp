#pragma once

#include <vector>

#include "models/run/network.hpp"

// The reasons that a run can end without its job finishing.
namespace fabsim {

// Some device must have dropped a packet.
Finding dropFailure(Network& network);
Finding deadlockFailure(const Cluster& cluster, const std::vector<PortRef>& cycle);
Finding horizonFailure();

}  // namespace fabsim

#pragma once

#include <vector>

#include "models/run/network.hpp"

// Findings on what went wrong in a simulation.
namespace fabsim {

// Some device must have dropped a packet.
Finding firstDrop(Network& network);

// Some NIC must have failed.
Finding retryFailure(Network& network);

Finding deadlockFailure(const Cluster& cluster, const std::vector<PortRef>& cycle);
Finding horizonFailure(const Counters& counters);

}  // namespace fabsim

#pragma once

#include <vector>

#include "models/run/network.hpp"

// Findings on what went wrong in a simulation.
namespace fabsim {

std::optional<Finding> firstDrop(Network& network);

// NICs that paused their switches for so long that something stepped in.
std::optional<Finding> pauseStorm(Network& network);

// Why a connection cannot be made.
Finding pathFailure(const Cluster& cluster, const Network::Connection& connection);
std::optional<Finding> gidFailure(const Cluster& cluster, const Network::Connection& connection,
                                  const Transport& transport);

// Some NIC must have failed.
Finding retryFailure(Network& network);

Finding deadlockFailure(const Cluster& cluster, const std::vector<PortRef>& cycle);
Finding brokenDeadlock(const Cluster& cluster, const std::vector<PortRef>& cycle);
Finding horizonFailure(const Counters& counters);

}  // namespace fabsim

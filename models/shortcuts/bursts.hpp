#pragma once

#include "models/cluster/cluster.hpp"
#include "models/simulation/result.hpp"

namespace fabsim {

// The most payload that may travel as one, if it is to be at most `share` of the smallest amount that a
// switch or a NIC acts on. Zero if that is under two packets.
Bytes burstSize(const Cluster& cluster, double share);

// What bursts are too large for, besides loss.
struct BurstLimits {
  bool cnps = false;             // under DCQCN, large bursts change the odds
  std::optional<double> luck{};  // the most of it, since any bursts change a run's

  bool exceeded(const Scenario& scenario, const Counters& counters, double luck_of_run) const;
};

}  // namespace fabsim

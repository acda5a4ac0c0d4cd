#pragma once

#include "models/cluster/network.hpp"
#include "models/simulation/result.hpp"

namespace fabsim {

// The most payload that may travel as one, if it is to be at most `share` of the smallest amount that a
// switch or a NIC acts on. Zero if that is under two packets.
Bytes burstSize(const Cluster& cluster, double share);

// What bursts are too large for, besides loss.
struct BurstLimits {
  bool cnps = false;             // under DCQCN, large bursts change the odds
  bool pauses = false;           // under it, any bursts raise the peaks that cause them
  std::optional<double> luck{};  // the most of it, since any bursts change a run's
};

// Looks, ever less often, whether a simulation has met that.
class BurstWatch {
 public:
  // Without limits, it has no bursts.
  explicit BurstWatch(std::optional<BurstLimits> limits) : limits_(limits) {}

  // If it is time to. Returns `outran`.
  bool look(Network& network, double luck = 0);
  void lookNow(const Scenario& scenario, const Counters& counters, double luck);
  bool outran() const { return outran_; }

 private:
  std::optional<BurstLimits> limits_;
  std::uint64_t next_look_ = 0;  // events
  bool outran_ = false;
};

}  // namespace fabsim

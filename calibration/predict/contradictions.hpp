#pragma once

#include <string>
#include <vector>

#include "calibration/predict/case.hpp"
#include "models/cluster/cluster.hpp"

namespace fabsim::calibration {

// Something that a log states, and that a simulated cluster has otherwise.
struct Contradiction {
  enum class Topic { Fabric, GpuDirect, NicCount, NicSpeed, Mtu, Peers, Channels, Algorithm, Variable };

  Topic topic = Topic::Fabric;
  std::string logged, simulated;  // each completes "it ran ..."
  bool log_is_worse = false;
  int host = -1;            // of the scenario; -1 for what is said of the whole job
  std::string host_name{};  // as the log has it

  // Such as "gpu02 ran without GPUDirect".
  std::string fact() const { return (host_name.empty() ? "it" : host_name) + " ran " + logged; }

  bool operator==(const Contradiction&) const = default;
};

// Where the cluster's first job would run otherwise than the sweep did.
std::vector<Contradiction> contradictionsOf(const Sweep& sweep, const Cluster& cluster);

// A sentence for each, with the hosts that are alike together.
std::vector<std::string> sentencesOf(const Sweep& sweep, const std::vector<Contradiction>& contradictions);

// The hosts of the first job of which the log has no line of NCCL's.
std::vector<int> unloggedHosts(const Sweep& sweep, const Scenario& scenario);

}  // namespace fabsim::calibration

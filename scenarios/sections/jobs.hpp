#pragma once

#include <vector>

#include "scenarios/format/findings.hpp"
#include "scenarios/format/section.hpp"
#include "scenarios/format/yaml.hpp"
#include "scenarios/scenario.hpp"
#include "scenarios/sections/hosts.hpp"

namespace fabsim::input {

// The priorities that a job's traffic takes. Needs no hosts, as their defaults depend on it.
PrioritySet prioritiesOf(const Section& job);

std::vector<Job> readJobs(const std::vector<Section>& sections, const Cluster& cluster, FabricType type,
                          std::uint64_t seed, FileTexts& files, Findings& findings);

// Expands `flows` lists, and holds all the jobs of a scenario together to the limits.
class FlowReader {
 public:
  explicit FlowReader(const Cluster& cluster) : cluster_(cluster) {}

  FlowsJob read(const std::vector<Section>& entries, bool measured);

 private:
  void expand(const Section& entry, Flow flow, std::vector<Flow>& flows);
  void charge(const Node& entry, std::int64_t flows, int qps);

  const Cluster& cluster_;
  std::int64_t flows_ = 0;
  std::int64_t queue_pairs_ = 0;
};

}  // namespace fabsim::input

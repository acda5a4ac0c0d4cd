#pragma once

#include <vector>

#include "scenarios/format/section.hpp"
#include "scenarios/scenario.hpp"
#include "scenarios/sections/findings.hpp"
#include "scenarios/sections/hosts.hpp"

namespace fabsim::input {

// The priorities that a job's traffic takes. Needs no hosts, as their defaults depend on it.
PrioritySet prioritiesOf(const Section& job);

std::vector<Job> readJobs(const std::vector<Section>& sections, const Cluster& cluster, FabricType type,
                          std::uint64_t seed, Findings& findings);

}  // namespace fabsim::input

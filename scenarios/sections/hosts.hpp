#pragma once

#include <vector>

#include "scenarios/format/section.hpp"
#include "scenarios/scenario.hpp"
#include "scenarios/sections/names.hpp"
#include "scenarios/sections/nic.hpp"

namespace fabsim::input {

struct Cluster {
  Names names;
  std::vector<Host> hosts;
};

// Reads `hosts` with its overrides. `speed` is `fabric.speed`.
Cluster readCluster(const Section& section, const Node& speed, const NicContext& context);

}  // namespace fabsim::input

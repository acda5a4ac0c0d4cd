#pragma once

#include <vector>

#include "scenarios/format/section.hpp"
#include "scenarios/scenario.hpp"
#include "scenarios/sections/host.hpp"
#include "scenarios/sections/names.hpp"

namespace fabsim::input {

// The resolved map of each kind of host, with its overrides applied.
struct ResolvedHosts {
  std::vector<Node> kinds;
  std::vector<std::size_t> kind_of;  // each host
};

struct Cluster {
  Names names;
  std::vector<Host> hosts;
  ResolvedHosts resolved;
};

// Reads `hosts` with its overrides. `speed` is `fabric.speed`.
Cluster readCluster(const Section& section, const Node& speed, const NicContext& context);

// A link's end is HOST:NIC, or else a switch.
bool namesNic(const Node& end);
NicRef readNicName(const Node& name, const Cluster& cluster);
void refuseHostAsEnd(const Node& end, const Cluster& cluster);

}  // namespace fabsim::input

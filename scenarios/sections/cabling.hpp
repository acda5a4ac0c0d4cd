#pragma once

#include "scenarios/format/section.hpp"
#include "scenarios/scenario.hpp"
#include "scenarios/sections/findings.hpp"
#include "scenarios/sections/hosts.hpp"

// A topology given as `links`.
namespace fabsim::input {

// Needs no hosts, as their defaults depend on it.
Length longestListedHostCable(const Section& topology, const Fabric& fabric);

// Whether any link between switches leaves its length to `fabric.cable.uplink`.
bool usesUplinkLength(const Section& topology);

CabledTopology readCabling(const Section& topology, const Fabric& fabric, const Cluster& cluster,
                           Findings& findings);

// A cable's speed, or that of a slower NIC at either end.
Rate negotiatedSpeed(const Cable& cable, const std::vector<Host>& hosts);

}  // namespace fabsim::input

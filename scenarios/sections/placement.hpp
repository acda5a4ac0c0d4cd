#pragma once

#include "scenarios/format/section.hpp"
#include "scenarios/host.hpp"
#include "scenarios/sections/findings.hpp"

// Where GPUs and NICs sit among a host's PCIe switches and CPUs.
namespace fabsim::input {

Pcie readPcie(const Node& slot);

// The GPUs' places and the links above them. The host has its GPUs.
void readBoard(const Section& section, Host& host);

// The host has its board and its NICs. `listed` has the merged map of each NIC, or one for all.
void placeNics(const Section& section, const std::vector<Node>& listed, Host& host, Findings& findings);

}  // namespace fabsim::input

#pragma once

#include "scenarios/format/section.hpp"
#include "scenarios/scenario.hpp"
#include "scenarios/sections/findings.hpp"

namespace fabsim::input {

// What a careful operator knows when setting up a NIC.
struct NicContext {
  const Fabric& fabric;  // without its topology and switches
  Length cable;          // the longest at any NIC
  PrioritySet measured;
  Findings& findings;
};

// From a map that has the NIC's `speed` and `pcie` beside the `nic` keys. Leaves the name empty.
Nic readNic(const Section& section, const NicContext& context);

}  // namespace fabsim::input

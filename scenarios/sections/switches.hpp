#pragma once

#include <vector>

#include "scenarios/format/section.hpp"
#include "scenarios/scenario.hpp"
#include "scenarios/sections/findings.hpp"

namespace fabsim::input {

// Reads `fabric.switch`, once the rest of the fabric is known.
Switch readSwitch(const Section& section, const Fabric& fabric, const std::vector<Host>& hosts,
                  PrioritySet measured, Findings& findings);

}  // namespace fabsim::input

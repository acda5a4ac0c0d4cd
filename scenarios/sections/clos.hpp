#pragma once

#include <vector>

#include "scenarios/format/section.hpp"
#include "scenarios/scenario.hpp"
#include "scenarios/sections/findings.hpp"

namespace fabsim::input {

// Completes whatever `fabric.topology` says of a Clos, without blocking, and refuses an impossible one.
ClosTopology readClos(const Section& section, const std::vector<Host>& hosts, Findings& findings);

}  // namespace fabsim::input

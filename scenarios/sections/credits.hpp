#pragma once

#include "scenarios/format/section.hpp"
#include "scenarios/scenario.hpp"
#include "scenarios/sections/findings.hpp"

namespace fabsim::input {

// From the switches' map, on InfiniBand.
Credits readCredits(const Section& section, Findings& findings);

}  // namespace fabsim::input

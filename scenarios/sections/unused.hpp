#pragma once

#include "scenarios/format/section.hpp"
#include "scenarios/scenario.hpp"
#include "scenarios/sections/findings.hpp"

namespace fabsim::input {

// Notes settings that another section leaves without effect, once the whole scenario has been read.
void noteUnusedSettings(const Section& root, const Scenario& scenario, Findings& findings);

}  // namespace fabsim::input

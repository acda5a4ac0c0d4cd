#pragma once

#include <vector>

#include "scenarios/scenario.hpp"
#include "scenarios/sections/findings.hpp"

namespace fabsim::input {

// Warns if some switch's pool cannot hold what arrives when all its ports pause one priority at once.
void checkHeadroomPool(const Fabric& fabric, const Switch& switches, const std::vector<Host>& hosts,
                       Findings& findings);

}  // namespace fabsim::input

#pragma once

#include <string>

namespace fabsim::testing {

// One line of YAML: a collective on a healthy, crowded or misconfigured cluster, large enough for shortcuts
// to pay.
std::string randomScenario(int seed);

}  // namespace fabsim::testing

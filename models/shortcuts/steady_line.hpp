#pragma once

#include <span>

#include "models/shortcuts/trial.hpp"

namespace fabsim {

// What becomes of the lead that the mean rank gains on the slowest in the repeats that are left out.
struct Lead {
  double kept = 0, doubt = 0;  // as shares of it
};

// The period of the whole operation, from those of two or more trials that each kept twice as much as the one
// before, up to `extent.kept`.
Estimate periodOfWhole(std::span<const Estimate> periods, const Extent& extent, Lead lead);

}  // namespace fabsim

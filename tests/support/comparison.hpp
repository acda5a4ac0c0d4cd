#pragma once

#include <functional>

#include "tests/support/simulate.hpp"

namespace fabsim::testing {

// `auto` against `packet`, for one size.
struct Comparison {
  double difference = 0, estimated_error = 0;  // as shares of `packet`'s time
  double spread = 0;                           // of `packet` over four seeds; only found beyond the tolerance
  bool congested = false;                      // by CNPs, pauses, neighbours or faults
  bool took_shortcut = false;

  bool agrees() const { return std::abs(difference) <= std::max(toleranceOf(Fidelity::Auto), spread); }
};

using LoadWith = std::function<Scenario(const std::vector<std::string>& settings)>;

std::vector<Comparison> compareWithPackets(const LoadWith& load, RunOptions options = {});

}  // namespace fabsim::testing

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

// Runs `packet` once, for any number of comparisons.
class Reference {
 public:
  explicit Reference(LoadWith load) : load_(std::move(load)), scenario_(load_({})), cluster_(scenario_) {}

  // Size by size.
  std::vector<Comparison> compare(RunOptions options = {});

 private:
  double spreadOverSeeds(std::size_t size);

  LoadWith load_;
  Scenario scenario_;
  Cluster cluster_;
  std::vector<RunResult> by_seed_;  // the scenario's own first
};

}  // namespace fabsim::testing

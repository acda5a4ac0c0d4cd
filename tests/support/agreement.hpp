#pragma once

#include <gmock/gmock.h>

#include "tests/support/simulate.hpp"

// Packets are the reference: a shortcut is right where it gives their answer.
namespace fabsim::testing {

inline constexpr const char* kSimpleRing = "NCCL_ALGO: Ring, NCCL_PROTO: Simple";

// With a small budget, shortcuts are taken for what packets can check quickly.
inline RunOptions shortcutOptions(Fidelity fidelity = Fidelity::Auto, std::uint64_t budget = 500'000) {
  RunOptions options;
  options.fidelity = fidelity;
  options.cheap_seconds = 0;
  options.budget = budget;
  return options;
}

inline double timeOf(const SimulationResult& result) {
  return result.jobs.front().point ? pointMicroseconds(result) : slowestFlowMicroseconds(result);
}

// Returns how `auto` got there.
inline Shortcuts expectAgreement(const Scenario& scenario, double tolerance = 0.03,
                                 const RunOptions& options = shortcutOptions()) {
  const SimulationResult automatic = simulate(scenario, options);
  EXPECT_NEAR(timeOf(automatic) / timeOf(simulate(scenario)), 1, tolerance);
  return automatic.shortcuts;
}

}  // namespace fabsim::testing

#pragma once

#include <numeric>

#include "scenarios/step.hpp"
#include "tests/support/simulate.hpp"

namespace fabsim::testing {

inline std::vector<int> ranksFrom(int first, int count) {
  std::vector<int> ranks(count);
  std::iota(ranks.begin(), ranks.end(), first);
  return ranks;
}

inline StepTask computing(Time time, std::vector<int> after = {}) {
  return {.compute = time, .after = std::move(after)};
}
inline StepTask calling(int communicator, std::vector<int> after = {}, int call = 0) {
  return {.communicator = communicator, .call = call, .after = std::move(after)};
}

// The scenario with this step in place of a collective job, on the same GPUs.
inline Scenario withStep(Scenario scenario, const TrainingStep& step, std::size_t job = 0) {
  StepJob work;
  static_cast<NcclJob&>(work) = *ncclJobOf(scenario.jobs[job]);
  work.recorded = std::make_shared<const TrainingStep>(step);
  scenario.jobs[job].work = work;
  return scenario;
}

}  // namespace fabsim::testing

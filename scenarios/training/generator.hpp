#pragma once

#include "scenarios/scenario.hpp"
#include "scenarios/step.hpp"

namespace fabsim::training {

inline constexpr std::int64_t kMostTasks = 4'000'000;

// Of a job whose StepJob has a `training`. The GPUs and the kernels change only how long tasks compute.
// Throws InputError if it would have more than kMostTasks, or compute for hours.
TrainingStep generateStep(const Scenario& scenario, const Job& job);

}  // namespace fabsim::training

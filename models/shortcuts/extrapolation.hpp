#pragma once

#include "models/shortcuts/trials.hpp"

namespace fabsim {

// What the three shortest trials cost, in multiples of the first.
inline constexpr int kFirstThree = 1 + 2 + 4;

// Simulates as few of the call's repeats and iterations as give the time of all. Nothing if it was
// interrupted.
std::optional<Answer> extrapolate(Trials& trials, const TrialPlan& plan);

// The same with whole operations, or whole flows.
std::optional<Answer> withWholeOperations(Trials& trials, const TrialPlan& plan);

}  // namespace fabsim

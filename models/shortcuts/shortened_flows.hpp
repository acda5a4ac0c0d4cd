#pragma once

#include "models/shortcuts/trials.hpp"

namespace fabsim {

bool canShortenFlows(const Scenario& scenario);

// For a first job of flows. Nothing if it was interrupted.
std::optional<Answer> extrapolateFlows(Trials& trials, const TrialPlan& plan);

}  // namespace fabsim

#pragma once

#include "scenarios/training/stage.hpp"

namespace fabsim::training {

// A whole step: the stage's passes with their transfers, and then the optimizer.
void writeStage(const Stage& stage, double expert_load);

}  // namespace fabsim::training

#pragma once

#include "scenarios/training/stage.hpp"

namespace fabsim::training {

// The busiest rank's routed tokens over the mean, and then each other's.
std::vector<double> expertLoadsOf(const Training& job);

// Writes the passes through a part of the model, with their tensor, context and expert traffic.
class LayerWriter {
 public:
  LayerWriter(const Stage& stage, double expert_load);

  void forward(Part part);
  void backward(Part part);

 private:
  void layerForward(Part part, bool with_last_multiply);
  void recompute(Part part);

  void gatherAndMultiply(Time multiply);
  void multiplyAndReduce(Time multiply);
  void firstForward(const BlockTimes& block);
  void firstBackward(const BlockTimes& block);
  void lastBackward(const BlockTimes& block);

  void scoresForward();
  void scoresBackward();
  void routeThroughExperts(Time computing);

  const Stage& stage_;
  const Training& job_;
  RoleWriter& writer_;
  ComputeTimes times_;
  int tensor_, context_;
  std::int64_t activation_, keys_and_values_;  // elements
  StepCall gather_, reduce_;
};

}  // namespace fabsim::training

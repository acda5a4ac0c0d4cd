#pragma once

#include "scenarios/step.hpp"

// One rank's part in a training step.
namespace fabsim {

const Role& roleOf(const TrainingStep& step, int rank);

// Null if the rank is in none of them.
const std::vector<int>* groupOf(const ProcessGroups& communicator, int rank);

// Calls that a rank makes alike.
struct RankCalls {
  int kind = 0;  // in TrainingStep::kinds
  Collective collective = Collective::AllReduce;
  Bytes size;
  std::vector<int> ranks;  // of its group
  int count = 0;

  bool operator==(const RankCalls&) const = default;
};

// In the order of their first calls.
std::vector<RankCalls> callsOf(const TrainingStep& step, int rank);

}  // namespace fabsim

#pragma once

#include "hwrun/protocol.hpp"
#include "scenarios/step.hpp"

namespace fabsim::hwrun {

// One order for the tasks of all roles, in which each call has one position and follows all that it awaits.
// Ranks that launch in this order cannot deadlock, even if CUDA or NCCL makes each launch wait for the last.
// It is the order in which tasks would start if calls took no time, so few wait behind one that starts later.
class StepPlan {
 public:
  // The step must outlive it.
  explicit StepPlan(const TrainingStep& step);

  // False if tasks wait for each other in a cycle.
  bool canFinish() const { return can_finish_; }
  Time timeWithInstantCalls() const { return end_; }

  StepPart partOf(int rank, const GpuUse& use) const;

 private:
  const TrainingStep& step_;
  std::vector<std::vector<std::int64_t>> positions_;  // by role and task
  std::int64_t length_ = 0;
  bool can_finish_ = false;
  Time end_;
};

}  // namespace fabsim::hwrun

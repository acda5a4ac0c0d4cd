#pragma once

#include <vector>
#include "models/workload/communicator_wiring.hpp"
#include "models/workload/step_record.hpp"
#include "scenarios/step.hpp"

namespace fabsim {

// A role's tasks, stream by stream. Each communicator has a stream, and those for computing come after them.
class RoleStreams {
 public:
  RoleStreams(const TrainingStep& step, const Role& role);

  int count() const { return static_cast<int>(tasks_.size()); }
  const std::vector<int>& tasksOn(int stream) const { return tasks_[stream]; }
  Task::Ref placeOf(int task) const { return places_[task]; }

 private:
  std::vector<std::vector<int>> tasks_;
  std::vector<Task::Ref> places_;
};

// On one of the communicator's groups. A call has at least the size that nccl-tests would not round to zero.
nccl::Operation operationOf(const nccl::Communicator& communicator, const StepCall& call,
                            std::size_t group = 0);

// By communicator and call.
std::vector<std::vector<CallChoice>> choicesOf(const TrainingStep& step,
                                               std::span<const nccl::Communicator> communicators);

}  // namespace fabsim

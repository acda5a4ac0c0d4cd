#include "models/workload/step_streams.hpp"

#include <algorithm>

namespace fabsim {

RoleStreams::RoleStreams(const TrainingStep& step, const Role& role) {
  places_.reserve(role.tasks.size());
  for (const StepTask& task : role.tasks) {
    const int stream =
        task.computes() ? static_cast<int>(step.communicators.size()) + task.stream : task.communicator;
    if (stream >= count()) tasks_.resize(stream + 1);
    places_.push_back({stream, std::ssize(tasks_[stream])});
    tasks_[stream].push_back(static_cast<int>(places_.size()) - 1);
  }
}

nccl::Operation operationOf(const nccl::Communicator& communicator, const StepCall& call, std::size_t group) {
  constexpr Bytes kAlignment(16);
  const Bytes least = hasBlocks(call.collective) ? kAlignment * communicator.ranks : sizeOf(call.type);
  return {communicator, kindOf(call), std::max(call.size, least), group};
}

std::vector<std::vector<CallChoice>> choicesOf(const TrainingStep& step,
                                               std::span<const nccl::Communicator> communicators) {
  std::vector<std::vector<CallChoice>> choices(communicators.size());
  for (std::size_t i = 0; i < communicators.size(); ++i) {
    for (const StepCall& call : step.communicators[i].calls) {
      const nccl::Operation operation = operationOf(communicators[i], call);
      // The ranks of a send and a receive each use only their own channels.
      std::set<int> channels;
      for (const nccl::Worker& worker : operation.workers()) {
        if (worker.rank == operation.workers().front().rank) channels.insert(worker.channel);
      }
      choices[i].push_back({operation.algorithm(), operation.protocol(), static_cast<int>(channels.size())});
    }
  }
  return choices;
}

}  // namespace fabsim

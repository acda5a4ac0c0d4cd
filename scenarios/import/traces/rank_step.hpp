#pragma once

#include "scenarios/import/traces/recording.hpp"

namespace fabsim::traces {

// One rank's steady step. Each call has a known group of two or more ranks, and a peer if it needs one.
struct RankStep {
  // StepTask::label
  static constexpr int kKernels = 0, kCpuWork = 1, kCall = 2;

  std::filesystem::path file;
  int rank = 0;
  std::int64_t number = 0;
  std::vector<Group> groups{};
  std::vector<RecordedCall> calls{};
  std::vector<StepTask> tasks{};  // their `call` is in `calls`, and their `communicator` is not yet known
  Time length{};                  // with an instant network
  Time without_cpu{};             // the same, if the CPU took no time either
};

// Takes the wanted step, or else the steady one. Throws InputError.
RankStep steadyStepOf(Recording recording, const Wanted& wanted);

// As few tasks as will end at the same times, however long the calls take.
std::vector<StepTask> mergeOps(std::vector<Op> ops);

}  // namespace fabsim::traces

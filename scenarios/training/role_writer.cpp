#include "scenarios/training/role_writer.hpp"

#include <algorithm>

namespace fabsim::training {

int CommunicatorTable::of(const GroupPattern& pattern) {
  const auto [kind, size, stride, first, ranks] = pattern;
  if (size == 1) return kAbsent;
  const auto [entry, is_new] = known_.try_emplace({static_cast<int>(kind), size, stride, first, ranks},
                                                  static_cast<int>(step_.communicators.size()));
  if (!is_new) return entry->second;
  ProcessGroups& added = step_.communicators.emplace_back(ProcessGroups{static_cast<int>(kind), {}});
  added.groups.resize(ranks / size);
  for (int i = 0; i < ranks; ++i)
    added.groups[i / (size * stride) * stride + i % stride].push_back(first + i);
  return entry->second;
}

int CommunicatorTable::between(TrafficKind kind, int stage, int other, int stage_ranks, int purpose) {
  const int low = std::min(stage, other), high = std::max(stage, other);
  const auto [entry, is_new] = known_.try_emplace({static_cast<int>(kind), low, high, purpose},
                                                  static_cast<int>(step_.communicators.size()));
  if (!is_new) return entry->second;
  ProcessGroups& added = step_.communicators.emplace_back(ProcessGroups{static_cast<int>(kind), {}});
  for (int i = 0; i < stage_ranks; ++i)
    added.groups.push_back({low * stage_ranks + i, high * stage_ranks + i});
  return entry->second;
}

int CommunicatorTable::indexOf(int communicator, const StepCall& call) {
  std::vector<StepCall>& calls = step_.communicators[communicator].calls;
  const auto index = std::find(calls.begin(), calls.end(), call) - calls.begin();
  if (index == std::ssize(calls)) calls.push_back(call);
  return static_cast<int>(index);
}

void RoleWriter::label(StepPhase phase, int microbatch) {
  label_ = static_cast<int>(phase);
  microbatch_ = microbatch;
}

void RoleWriter::compute(Time time) {
  if (time == Time()) return;
  if (!role_.tasks.empty() && awaited_.empty()) {
    StepTask& last = role_.tasks.back();
    if (last.computes() && last.label == label_ && last.microbatch == microbatch_) {
      last.compute += time;
      return;
    }
  }
  last_computing_ = static_cast<int>(role_.tasks.size());
  role_.tasks.push_back({.compute = time, .label = label_, .microbatch = microbatch_, .after = awaited_});
  awaited_.clear();
}

int RoleWriter::start(int communicator, const StepCall& call, int after) {
  if (communicator == kAbsent) return after;
  StepTask task{.communicator = communicator,
                .call = communicators_.indexOf(communicator, call),
                .label = label_,
                .microbatch = microbatch_};
  const auto follow = [&](int earlier) {
    if (earlier != kAbsent && role_.tasks[earlier].communicator != communicator)
      task.after.push_back(earlier);
  };
  follow(last_computing_);
  follow(after);
  for (const int earlier : awaited_) follow(earlier);
  role_.tasks.push_back(std::move(task));
  return static_cast<int>(role_.tasks.size()) - 1;
}

void RoleWriter::wait(int task) {
  if (task == kAbsent) return;
  for (int& earlier : awaited_) {
    if (role_.tasks[earlier].communicator != role_.tasks[task].communicator) continue;
    earlier = std::max(earlier, task);
    return;
  }
  awaited_.push_back(task);
}

}  // namespace fabsim::training

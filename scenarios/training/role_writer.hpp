#pragma once

#include <map>

#include "scenarios/step.hpp"
#include "scenarios/training/training.hpp"

namespace fabsim::training {

// Stands for the communicator of a group of one, and for a call that is not made.
inline constexpr int kAbsent = -1;

// Groups of `size` ranks, `stride` apart, that fill a range of ranks.
struct GroupPattern {
  TrafficKind kind = TrafficKind::Data;
  int size = 1, stride = 1;
  int first = 0, ranks = 0;
};

// Adds a step's communicators as they are first asked for.
class CommunicatorTable {
 public:
  explicit CommunicatorTable(TrainingStep& step) : step_(step) {}

  int of(const GroupPattern& pattern);

  // Each rank of one stage with its counterpart in another. Those of another `purpose` are kept apart.
  int between(TrafficKind kind, int stage, int other, int stage_ranks, int purpose);

  int indexOf(int communicator, const StepCall& call);

 private:
  TrainingStep& step_;
  std::map<std::vector<int>, int> known_;
};

// Writes a role's tasks as a framework issues them: computing on one stream, and each call on its
// communicator's stream after all that the first has been given.
class RoleWriter {
 public:
  RoleWriter(CommunicatorTable& communicators, Role& role) : communicators_(communicators), role_(role) {}

  void label(StepPhase phase, int microbatch = -1);
  void compute(Time time);

  // Returns the task, to wait for. It also follows the task `after`.
  int start(int communicator, const StepCall& call, int after = kAbsent);
  void wait(int task);
  void call(int communicator, const StepCall& call) { wait(start(communicator, call)); }

 private:
  CommunicatorTable& communicators_;
  Role& role_;
  int label_ = 0, microbatch_ = -1;
  int last_computing_ = kAbsent;
  std::vector<int> awaited_;  // since then, the last of each communicator
};

}  // namespace fabsim::training

#pragma once

#include <vector>
#include "models/nccl/algorithm.hpp"
#include "sim/units.hpp"

namespace fabsim {

// When a role's last rank began a task, and finished it. A call begins with its launch, and so includes
// waiting for other roles.
struct Span {
  Time start, end;

  bool operator==(const Span&) const = default;
};

// How NCCL makes a call.
struct CallChoice {
  nccl::Algorithm algorithm = nccl::Algorithm::Ring;
  nccl::Protocol protocol = nccl::Protocol::Simple;
  int channels = 0;

  bool operator==(const CallChoice&) const = default;
};

// What became of a training step.
struct StepRecord {
  std::vector<std::vector<Span>> spans;       // by role and task
  std::vector<std::vector<Time>> call_times;  // by communicator: of each call in turn, from its last launch
  std::vector<std::vector<CallChoice>> choices;  // by communicator and call
  Time end;

  bool operator==(const StepRecord&) const = default;
};

}  // namespace fabsim

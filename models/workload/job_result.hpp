#pragma once

#include <cstdint>
#include <optional>
#include <vector>
#include "models/nccl/algorithm.hpp"
#include "sim/units.hpp"

namespace fabsim {

// One size of a collective.
struct Point {
  Bytes size;
  std::int64_t count = 0;
  nccl::Algorithm algorithm = nccl::Algorithm::Ring;
  nccl::Protocol protocol = nccl::Protocol::Simple;
  int channels = 0;
  double bus_factor = 0;
  std::optional<Time> time;  // absent if no iteration finished, or the job failed
  int iterations = 0;        // simulated to their end
  Time slowest_iteration;
  bool waits_for_cpu = false;  // which enqueues operations more slowly than they run
  Time slowest_rank;           // `time` is the mean over ranks, and this the longest

  bool operator==(const Point&) const = default;
};

struct FlowResult {
  int from = 0;
  int to = 0;
  Bytes size;
  std::optional<Time> time;

  bool operator==(const FlowResult&) const = default;
};

struct JobResult {
  std::optional<Point> point;  // for a collective
  std::vector<FlowResult> flows;

  bool operator==(const JobResult&) const = default;
};

}  // namespace fabsim

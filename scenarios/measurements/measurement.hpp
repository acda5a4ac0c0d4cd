#pragma once

#include <cstdint>

#include "scenarios/measurements/inventory.hpp"

// What real hardware did. docs/reference/json.md describes the file. Within a format, keys are only added.
namespace fabsim::measured {

// The same thing timed several times.
struct Timing {
  double time_us = 0;  // the median
  double min_us = 0;
  double max_us = 0;
  std::optional<double> deviation_us;  // the sample's standard deviation, from two samples up
  std::vector<double> samples_us;
};

// Neither takes an empty list.
double medianOf(std::vector<double> values);
Timing timingOf(std::vector<double> samples_us);

// One of nccl-tests' two halves of a row.
struct Placement {
  Timing timing;  // each sample is the mean of the ranks' times
  double algbw_GBps = 0;
  double busbw_GBps = 0;
  double slowest_rank_us = 0;  // in any sample
  std::optional<std::int64_t> wrong;
};

// What another job got done while the measured one was being timed.
struct Background {
  std::string name;
  std::int64_t finished = 0;  // operations, flows or steps, in all samples together
  std::optional<double> time_us;
};

struct Point {
  std::int64_t bytes = 0;
  std::int64_t count = 0;
  Placement out_of_place, in_place;
  std::string algorithm, protocol;
  std::optional<int> channels;
  std::vector<Background> background;
};

struct Flow {
  int from = 0;
  int to = 0;
  std::int64_t bytes = 0;
  Timing timing;
};

// RDMA writes of one size between two NICs.
struct Writes {
  std::int64_t bytes = 0;
  double latency_us = 0;  // the median from posting a lone write to its acknowledgement
  double latency_min_us = 0;
  double latency_p99_us = 0;
  double gbps = 0;  // payload, back to back
};

// A replayed training step.
struct StepTiming {
  Timing timing;                // each sample is the slowest rank's time
  double without_calls_us = 0;  // not measured: what the waits for computing alone would take
  std::optional<double> tokens_per_s{}, mfu{};
};

// Calls that rank 0 made alike in one step, as NCCL reported them.
struct Calls {
  std::string collective;
  std::int64_t bytes = 0;
  std::vector<int> ranks;
  std::int64_t count = 0;
  std::string kind;

  bool operator==(const Calls&) const = default;
};

using Counters = std::map<std::string, std::uint64_t>;

struct PortCounters {
  std::string host, nic;
  int port = 0;
  Counters before, after;
};

// One pass over the scenario, in fresh processes.
struct Run {
  std::string name;
  std::string collective, type;  // empty for flows and steps
  std::optional<int> nodes, gpus_per_node, groups, iterations, warmup;
  std::string gpu, nccl_version, cuda_runtime, cuda_driver;
  std::map<std::string, std::string> settings;  // what sets this run apart from the file's others
  std::map<std::string, std::string> env;       // every NCCL_ variable of the first rank
  std::vector<Point> points;
  std::vector<Flow> flows;
  std::optional<StepTiming> step;
  std::vector<Calls> calls;
  std::vector<Background> background;  // beside the flows or the step
  std::vector<Writes> sweep;
  std::vector<PortCounters> counters;
};

struct Measurement {
  std::string tool, started, note;
  bool complete = false;
  std::string failure;
  bool shared_hardware = false;        // one machine played several hosts, so no fabric was measured
  std::string scenario;                // the file's text
  std::vector<std::string> overrides;  // the flags that changed it
  std::map<std::string, std::string> placement;  // the machine of each of the scenario's hosts
  std::vector<Finding> findings;
  std::vector<inventory::Host> hosts;
  std::vector<Run> runs;
};

std::string toJson(const Measurement& measurement);

// Throws InputError, which starts with the name.
Measurement parseMeasurement(const std::string& json, const std::string& name);

}  // namespace fabsim::measured

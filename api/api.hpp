#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "models/cluster/counters.hpp"
#include "models/workload/job_result.hpp"
#include "scenarios/input_error.hpp"

// What other programs see of the simulator. Each `Internal` holds the simulator's own type of that name, so
// that its headers need not be installed.
namespace fabsim::api {

struct Scenario {
  struct Internal;
  std::shared_ptr<const Internal> internal{};
};

// `settings` are the `--set KEY=VALUE` arguments. Both throw InputError.
Scenario loadScenario(const std::filesystem::path& file, const std::vector<std::string>& settings = {});
Scenario parseScenario(const std::string& yaml, const std::vector<std::string>& settings = {});

// The network and the jobs' placement. Runs do not change it, so several may use it at once.
struct Cluster {
  // Throws InputError.
  explicit Cluster(const Scenario& scenario);

  struct Internal;
  std::shared_ptr<const Internal> internal;
};

enum class Fidelity { Auto, Packet, Fast };

struct RunOptions {
  Fidelity fidelity = Fidelity::Packet;
  int threads = 1;
};

struct Observations {
  Counters counters;

  bool operator==(const Observations&) const = default;
};

// One size of the measured job, with its background.
struct SimulationResult {
  std::vector<JobResult> jobs;
  Observations observed;

  bool operator==(const SimulationResult& other) const;

  struct Internal;
  std::shared_ptr<const Internal> internal{};
};

struct RunResult {
  std::vector<SimulationResult> simulations;  // in the scenario's order

  Counters total() const;
  static bool hasCounters() { return true; }  // every fidelity counts
  bool failed() const;

  struct Internal;
  std::shared_ptr<const Internal> internal{};
};

// Simulates each size of the first job. Throws InputError for a valid scenario that cannot be simulated.
RunResult run(const Cluster& cluster, const RunOptions& options = {});

// What `fabsim run` prints. A plain table has only nccl-tests' columns.
std::string textReport(const Cluster& cluster, const RunResult& result, bool plain = false);
std::string jsonReport(const Cluster& cluster, const RunResult& result);

}  // namespace fabsim::api

#pragma once

#include <atomic>

#include "models/simulation/deadlock.hpp"
#include "models/simulation/faults.hpp"
#include "models/simulation/options.hpp"
#include "models/simulation/result.hpp"
#include "models/workload/repeated_collective.hpp"

namespace fabsim {

// What one simulation runs. As it is, with the whole call, it leaves nothing out.
struct SimulationPlan {
  CollectiveCall call{};  // of the first job; empty unless that is a collective
  Bytes burst{};
  std::optional<RailSubset> rail{};
  Repetition repetition = Repetition::AsTimed;
  std::map<std::size_t, FlowsJob> flows{};  // in place of those jobs' own
};

// Whether other jobs or faults come and go on their own clock, so that no iteration need be like the last.
bool hasClock(const Scenario& scenario);

// A simulation, between the engine's windows.
struct SimulationState {
  Network& network;
  std::vector<std::unique_ptr<Workload>> workloads{};  // the measured one first
  FaultTimeline faults{network};
};

// Can end a simulation before its measured job does. As it is, it never does.
class Monitor {
 public:
  virtual ~Monitor() = default;
  virtual bool stops(SimulationState& /*state*/) { return false; }
};

// Makes single simulations, from any number of threads.
class Simulator {
 public:
  Simulator(const Cluster& cluster, const RunOptions& options, std::size_t sizes);

  // Gives nothing if it was interrupted.
  std::optional<SimulationResult> simulate(const SimulationPlan& plan, Monitor& monitor);

  // The same with other workloads than the scenario's jobs. The first is measured.
  using Workloads = std::function<std::vector<std::unique_ptr<Workload>>(Network&)>;
  std::optional<SimulationResult> simulate(Bytes burst, const Workloads& start, Monitor& monitor,
                                           FaultClock clock = {});

  const Scenario& scenario() const { return cluster_.scenario(); }
  bool interrupted() const { return options_.interrupt != nullptr && *options_.interrupt; }
  void noteFinished() { ++finished_; }
  int partitionCount() const { return partitions_.count; }
  void addEffort(RunResult& result) const;

 private:
  std::unique_ptr<Workload> startJob(Network& network, std::size_t job, const SimulationPlan& plan) const;
  sim::Ending play(SimulationState& state, DeadlockWatch& watch, Monitor& monitor, Telemetry& telemetry);

  const Cluster& cluster_;
  const RunOptions& options_;
  std::size_t sizes_;
  Partitions partitions_;
  std::atomic<std::size_t> finished_ = 0;
  std::atomic<std::int64_t> packet_hops_ = 0;
  std::atomic<std::uint64_t> events_ = 0, serial_events_ = 0;
};

}  // namespace fabsim

#include "models/run/run.hpp"

#include <algorithm>
#include <stdexcept>

#include "models/run/deadlock.hpp"
#include "models/run/failure.hpp"
#include "models/run/faults.hpp"
#include "models/run/invariants.hpp"
#include "models/run/observe.hpp"

namespace fabsim {
namespace {

std::unique_ptr<Workload> startJob(Network& network, std::size_t index, std::size_t size_index,
                                   const RunOptions& options) {
  const std::vector<Job>& jobs = network.cluster().scenario().jobs;
  network.beginJob(index);
  const auto* collective = std::get_if<CollectiveJob>(&jobs[index].work);
  if (collective == nullptr) return startFlows(network, std::get<FlowsJob>(jobs[index].work));
  if (index > 0) return startCollective(network, index, collective->sizes.front(), Repetition::ForEver);
  // Background traffic and faults come and go on their own clock, so beside them no iteration stands for the
  // others.
  const bool extrapolate =
      jobs.size() == 1 && !hasTimedFaults(network.cluster().scenario()) && !options.every_iteration;
  return startCollective(network, 0, collective->sizes[size_index],
                         extrapolate ? Repetition::UntilSteady : Repetition::EveryIteration);
}

std::optional<Finding> failureOf(Network& network, sim::Ending ending, DeadlockWatch& watch) {
  if (network.obstacle()) return network.obstacle();
  // Links that wait for credits leave no events behind, so their deadlock may not have been looked for.
  const bool stalled = ending == sim::Ending::Halted || ending == sim::Ending::NothingLeft;
  if (watch.deadlocked() || (stalled && watch.anyStuck()))
    return deadlockFailure(network.cluster(), watch.cycle());
  if (ending == sim::Ending::Stopped) return std::nullopt;
  if (ending == sim::Ending::Halted) return retryFailure(network);
  // With an endless timeout, a lost packet leaves nothing to happen.
  const Counters counters = network.counters();
  if (ending == sim::Ending::NothingLeft && counters.drops + counters.corrupted_frames == 0)
    throw std::logic_error("the job stalled with nothing left to happen");
  return horizonFailure(counters);
}

class Runner {
 public:
  Runner(const Cluster& cluster, const RunOptions& options, std::size_t total)
      : cluster_(cluster),
        options_(options),
        total_(total),
        partitions_(assignPartitions(
            cluster, options.partitions.value_or(usefulPartitions(cluster, options.threads)))) {}

  int partitionCount() const { return partitions_.count; }

  // Nothing if it was interrupted.
  std::optional<SimulationResult> simulate(std::size_t size_index) {
    if (interrupted()) return std::nullopt;
    Network network(cluster_, partitions_);
    std::vector<std::unique_ptr<Workload>> workloads;
    for (std::size_t job = 0; job < cluster_.scenario().jobs.size(); ++job)
      workloads.push_back(startJob(network, job, size_index, options_));
    Workload& measured = *workloads.front();

    SimulationResult result;
    if (options_.port_counters) startCounting(network);
    DeadlockWatch watch(network);
    const sim::Ending ending =
        network.obstacle() ? sim::Ending::Halted : play(network, measured, watch, result.telemetry);
    for (const auto& workload : workloads) {
      workload->done();
      result.jobs.push_back(workload->result());
    }
    checkInvariants(network);
    result.events = network.engine().events();
    if (!network.obstacle()) result.observed = observe(network, measured);
    if (options_.port_counters) result.telemetry.counters = readPortCounters(network);
    if (!watch.brokenCycle().empty())
      result.observed.incidents.push_back(brokenDeadlock(cluster_, watch.brokenCycle()));
    result.observed.failure = failureOf(network, ending, watch);
    if (!result.observed.failure && !measured.done()) return std::nullopt;
    ++finished_;
    return result;
  }

 private:
  static constexpr std::uint64_t kEventsAReport = 1 << 20;

  bool interrupted() const { return options_.interrupt != nullptr && *options_.interrupt; }

  sim::Ending play(Network& network, Workload& measured, DeadlockWatch& watch, Telemetry& telemetry) {
    sim::Engine<Packet>& engine = network.engine();
    std::optional<Sampler> sampler;
    if (options_.sample_interval) sampler.emplace(network, *options_.sample_interval, telemetry);
    std::uint64_t next_report = 0;
    const auto keep_going = [&] {
      if (engine.events() >= next_report) {
        next_report = engine.events() + kEventsAReport;
        if (options_.on_progress) options_.on_progress({finished_, total_, engine.now()});
      }
      if (sampler) sampler->sampleIfDue();
      return !measured.done() && !interrupted() && !watch.look();
    };
    for (FaultTimeline faults(network);; faults.advance()) {
      const sim::Ending ending = engine.run(keep_going, faults.next());
      if (ending != sim::Ending::Reached) return ending;
    }
  }

  const Cluster& cluster_;
  const RunOptions& options_;
  std::size_t total_;
  Partitions partitions_;
  std::atomic<std::size_t> finished_ = 0;
};

}  // namespace

void checkRunnable(const Cluster& cluster) {
  const Scenario& scenario = cluster.scenario();
  for (std::size_t i = 0; i < scenario.jobs.size(); ++i) {
    if (std::holds_alternative<CollectiveJob>(scenario.jobs[i].work) && cluster.communicator(i).ranks < 2) {
      scenario.source.refuse(scenario.jobs[i].key,
                             "a collective of one GPU sends nothing; give it more hosts or GPUs");
    }
  }
}

RunResult run(const Cluster& cluster, const RunOptions& options) {
  checkRunnable(cluster);
  const auto* collective = std::get_if<CollectiveJob>(&cluster.scenario().jobs.front().work);
  std::vector<std::optional<SimulationResult>> simulations(collective == nullptr ? 1
                                                                                 : collective->sizes.size());
  Runner runner(cluster, options, simulations.size());

  RunResult result;
  result.threads_used =
      static_cast<int>(std::min<std::size_t>(options.threads, simulations.size() * runner.partitionCount()));
  sim::forEachRun(simulations.size(), result.threads_used,
                  [&](std::size_t i) { simulations[i] = runner.simulate(i); });
  for (std::optional<SimulationResult>& simulation : simulations) {
    if (simulation) result.simulations.push_back(std::move(*simulation));
  }
  result.interrupted = result.simulations.size() < simulations.size();
  return result;
}

Counters RunResult::total() const {
  Counters total;
  for (const SimulationResult& simulation : simulations) {
    const Counters& counters = simulation.observed.counters;
    total.pause_frames += counters.pause_frames;
    total.drops += counters.drops;
    total.corrupted_frames += counters.corrupted_frames;
    total.retransmits += counters.retransmits;
    total.timeouts += counters.timeouts;
    total.ecn_marks += counters.ecn_marks;
    total.cnps += counters.cnps;
    total.packet_hops += counters.packet_hops;
    total.peak_switch_buffer = std::max(total.peak_switch_buffer, counters.peak_switch_buffer);
  }
  return total;
}

bool RunResult::failed() const {
  return std::any_of(simulations.begin(), simulations.end(), [](const SimulationResult& simulation) {
    return simulation.observed.failure.has_value();
  });
}

}  // namespace fabsim

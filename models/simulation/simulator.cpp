#include "models/simulation/simulator.hpp"

#include <stdexcept>

#include "models/observe/observe.hpp"
#include "models/simulation/failure.hpp"
#include "models/simulation/faults.hpp"
#include "models/simulation/invariants.hpp"
#include "models/workload/flows.hpp"
#include "models/workload/step_run.hpp"

namespace fabsim {
namespace {

constexpr std::uint64_t kEventsAReport = 1 << 19;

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

}  // namespace

Simulator::Simulator(const Cluster& cluster, const RunOptions& options, std::size_t sizes)
    : cluster_(cluster),
      options_(options),
      sizes_(sizes),
      partitions_(assignPartitions(
          cluster, options.partitions.value_or(usefulPartitions(cluster, options.threads)))) {}

bool hasClock(const Scenario& scenario) { return scenario.jobs.size() > 1 || hasTimedFaults(scenario); }

std::unique_ptr<Workload> Simulator::startJob(Network& network, std::size_t job,
                                              const SimulationPlan& plan) const {
  const std::vector<Job>& jobs = cluster_.scenario().jobs;
  network.beginJob(job);
  if (cluster_.step(job) != nullptr) return startStep(network, job);
  const auto* collective = std::get_if<CollectiveJob>(&jobs[job].work);
  if (collective == nullptr)
    return startFlows(network,
                      plan.flows.contains(job) ? plan.flows.at(job) : std::get<FlowsJob>(jobs[job].work),
                      job == 0);
  if (job > 0) {
    return repeatCollective(network, job, callOn(cluster_.communicator(job), collective->sizes.front()),
                            Repetition::ForEver, false);
  }
  return repeatCollective(network, 0, plan.call, plan.repetition,
                          !hasClock(scenario()) && !options_.every_iteration,
                          plan.rail ? &*plan.rail : nullptr);
}

std::optional<SimulationResult> Simulator::simulate(const SimulationPlan& plan, Monitor& monitor) {
  const auto start = [&](Network& network) {
    std::vector<std::unique_ptr<Workload>> workloads;
    for (std::size_t job = 0; job < cluster_.scenario().jobs.size(); ++job)
      workloads.push_back(startJob(network, job, plan));
    return workloads;
  };
  return simulate(plan.burst, start, monitor);
}

std::optional<SimulationResult> Simulator::simulate(Bytes burst, const Workloads& start, Monitor& monitor,
                                                    FaultClock clock) {
  if (interrupted()) return std::nullopt;
  Network network(cluster_, partitions_, burst);
  if (options_.port_counters) startCounting(network);
  SimulationState state{network, start(network), FaultTimeline(network, clock)};
  Workload& measured = *state.workloads.front();

  SimulationResult result;
  DeadlockWatch watch(network);
  const sim::Ending ending =
      network.obstacle() ? sim::Ending::Halted : play(state, watch, monitor, result.telemetry);
  events_ += network.engine().events();
  serial_events_ += network.engine().serialEvents();

  for (const auto& workload : state.workloads) {
    workload->done();
    result.jobs.push_back(workload->result());
  }
  result.step = measured.record();
  checkInvariants(network);
  result.events = network.engine().events();
  if (!network.obstacle()) result.observed = observe(network, measured);
  packet_hops_ += result.observed.counters.packet_hops;
  if (options_.port_counters) result.telemetry.counters = readPortCounters(network);
  if (!watch.brokenCycle().empty())
    result.observed.incidents.push_back(brokenDeadlock(cluster_, watch.brokenCycle()));
  result.observed.failure = failureOf(network, ending, watch);
  if (!result.observed.failure && !measured.done() && interrupted()) return std::nullopt;
  return result;
}

sim::Ending Simulator::play(SimulationState& state, DeadlockWatch& watch, Monitor& monitor,
                            Telemetry& telemetry) {
  Network& network = state.network;
  Workload& measured = *state.workloads.front();
  FaultTimeline& faults = state.faults;
  sim::Engine<Packet>& engine = network.engine();
  if (network.isTwoSided()) engine.allowLeapfrog(options_.sample_interval.value_or(sim::kNever) / 8);
  std::optional<Sampler> sampler;
  if (options_.sample_interval) sampler.emplace(network, *options_.sample_interval, telemetry);
  std::optional<Surveyor> surveyor;
  if (options_.survey) surveyor.emplace(network);
  std::uint64_t next_report = 0;
  const auto keep_going = [&] {
    if (engine.events() >= next_report) {
      next_report = engine.events() + kEventsAReport;
      if (options_.on_progress) options_.on_progress({finished_, sizes_, engine.now()});
    }
    if (sampler) sampler->sampleIfDue();
    if (surveyor) surveyor->sampleIfDue();
    const bool done = measured.done();
    return !monitor.stops(state) && !done && !measured.atBarrier() && !interrupted() && !watch.look();
  };
  sim::Ending ending = engine.run(keep_going, faults.next());
  while (ending == sim::Ending::Reached || (ending == sim::Ending::Stopped && measured.atBarrier())) {
    ending == sim::Ending::Reached ? faults.advance() : measured.leaveBarrier();
    ending = engine.run(keep_going, faults.next());
  }
  if (sampler) sampler->sample();
  if (surveyor) telemetry.survey = surveyor->finish();
  return ending;
}

void Simulator::addEffort(RunResult& result) const {
  result.packet_hops = packet_hops_;
  result.events = events_;
  result.serial_events = serial_events_;
}

}  // namespace fabsim

#include "models/shortcuts/shortened_flows.hpp"

#include "models/shortcuts/extrapolation.hpp"
#include "models/shortcuts/steady_line.hpp"
#include "models/simulation/demands.hpp"

namespace fabsim {
namespace {

// Of any job's flows. None if something happens by a clock that cannot be scaled with them.
std::int64_t chunksOfSmallest(const Scenario& scenario) {
  constexpr Bytes kChunk = mebibytes(1);
  std::int64_t chunks = hasTimedFaults(scenario) ? 0 : std::numeric_limits<std::int64_t>::max();
  for (const Job& job : scenario.jobs) {
    if (const auto* flows = std::get_if<FlowsJob>(&job.work)) {
      for (const Flow& flow : flows->flows) chunks = std::min(chunks, flow.size / kChunk);
    } else if (startOf(job) > Time() || std::holds_alternative<StepJob>(job.work)) {
      return 0;
    }
  }
  return chunks;
}

std::map<std::size_t, FlowsJob> scaledFlows(const Scenario& scenario, double share) {
  std::map<std::size_t, FlowsJob> jobs;
  for (std::size_t job = 0; job < scenario.jobs.size(); ++job) {
    const auto* given = std::get_if<FlowsJob>(&scenario.jobs[job].work);
    if (given == nullptr) continue;
    for (Flow& flow : (jobs[job] = *given).flows) {
      flow.size = scaledBy(flow.size, share);
      flow.start = scaledBy(flow.start, share);
      if (flow.every) flow.every = scaledBy(*flow.every, share);
    }
  }
  return jobs;
}

// Counts go on as they did since the trial before, which leaves out what only the start causes. Nothing says
// how well a flow of another job has settled, so those get no time.
SimulationResult wholeOf(SimulationResult last, const Counts& before, const Scenario& scenario,
                         const Extent& extent) {
  Trial trial{std::move(last)};
  trial.steady = since(before, countsOf(trial.result));
  const double longer = static_cast<double>(extent.whole) / static_cast<double>(extent.kept);
  SimulationResult result = continued(trial, scaledBy(trial.steady.time, 2 * (longer - 1)));
  for (std::size_t job = 0; job < scenario.jobs.size(); ++job) {
    for (std::size_t i = 0; i < result.jobs[job].flows.size(); ++i) {
      FlowResult& flow = result.jobs[job].flows[i];
      flow.size = std::get<FlowsJob>(scenario.jobs[job].work).flows[i].size;
      if (job > 0) flow.time.reset();
    }
  }
  Observations& observed = result.observed;
  observed.elapsed = scaledBy(observed.elapsed, longer);
  observed.critical_path =
      observed.critical_path.scaledTo(Time(roundToNearest(observed.critical_path.total() * longer)));
  result.shortcuts.extent = extent;
  return result;
}

// A queue that grows with the trials' length will pause or drop in the end, however straight their line is.
bool stillFills(std::span<const Counts> trials) {
  const auto peak = [&](std::size_t back) {
    return trials[trials.size() - 1 - back].total.peak_switch_buffer;
  };
  return peak(0) - peak(1) > std::max(scaledBy(peak(1) - peak(2), 1.5), peak(0) / 4);
}

}  // namespace

bool canShortenFlows(const Scenario& scenario) {
  return chunksOfSmallest(scenario) >= std::int64_t{2} * kFirstThree;
}

// With every size and start scaled alike, flows meet each other as they would, for a part of the time.
std::optional<Answer> extrapolateFlows(Trials& trials, const TrialPlan& plan) {
  const Scenario& scenario = trials.cluster().scenario();
  const Precision& precision = trials.precision();
  const double budgets = effortOf(trials.cluster(), plan).events() / static_cast<double>(precision.budget);
  Extent extent{Extent::Unit::Chunks, 1, chunksOfSmallest(scenario)};
  while (budgets * static_cast<double>(extent.kept) * 32 < static_cast<double>(extent.whole))
    extent.kept *= 2;
  if (precision.tolerance == 0 || plan.affordable || 2 * kFirstThree * extent.kept > extent.whole)
    return withWholeOperations(trials, plan);

  TrialPlan part = plan;
  std::vector<std::vector<Estimate>> times;  // by flow and trial
  std::vector<Counts> counts;
  for (;; extent.kept *= 2) {
    const double share = static_cast<double>(extent.kept) / static_cast<double>(extent.whole);
    part.flows = scaledFlows(scenario, share);
    std::optional<Answer> answer = withWholeOperations(trials, part);
    if (!answer || answer->outran_bursts) return answer;
    SimulationResult& result = answer->result;
    // A timeout or a failure takes its time whatever the sizes.
    if (result.observed.failure || result.observed.counters.timeouts > 0)
      return withWholeOperations(trials, plan);
    std::vector<FlowResult>& flows = result.jobs.front().flows;
    times.resize(flows.size());
    for (std::size_t i = 0; i < flows.size(); ++i)
      times[i].push_back({{flows[i].time.value(), flows[i].time.value()}, luckOf(result.observed)});
    counts.push_back(countsOf(result));
    if (counts.size() < 3) continue;

    Time last_end;
    for (std::size_t i = 0; i < flows.size(); ++i) {
      const Estimate line = periodOfWhole(times[i], extent, {});
      flows[i].time = line.period.last;
      const Time end = std::get<FlowsJob>(scenario.jobs.front().work).flows[i].start + line.period.last;
      if (end > last_end) result.shortcuts.error = line.noise;
      last_end = std::max(last_end, end);
    }
    const bool may_go_on = 4 * extent.kept <= extent.whole && 2 * result.events <= kDear * precision.budget;
    if (may_go_on && (stillFills(counts) || result.shortcuts.error > precision.tolerance / 2)) continue;
    if (stillFills(counts)) return withWholeOperations(trials, plan);
    return Answer{wholeOf(std::move(result), counts[counts.size() - 2], scenario, extent)};
  }
}

}  // namespace fabsim

#include "models/shortcuts/strategy.hpp"

#include <boost/math/distributions/normal.hpp>

#include "models/shortcuts/equal_parts.hpp"
#include "models/shortcuts/extrapolation.hpp"
#include "models/shortcuts/forecast.hpp"
#include "models/shortcuts/step/probed_step.hpp"
#include "models/shortcuts/timeouts.hpp"
#include "models/workload/step_times.hpp"
#include "scenarios/used_hosts.hpp"

namespace fabsim {
namespace {

constexpr double kWorthBursts = 4;       // cheap iterations; on less they save too little for what they risk
constexpr double kWorthExactStep = 200;  // the same, for a step whose probes leave much to luck

TrialPlan planOf(const Trials& trials, Bytes size) {
  if (trials.job == nullptr) return trials.withCosts({});
  return trials.withCosts({callOn(trials.cluster.communicator(0), size)});
}

bool isCheap(const Trials& trials, const TrialPlan& plan, double times = 1) {
  const TrainingStep* step = trials.cluster.step(0);
  return secondsOfEvents(plan.effort.events()) < times * trials.options.cheap_seconds &&
         (step == nullptr || replayStep(*step, {}, 0).end < sim::kHorizon / 2);
}

bool probesStep(const Trials& trials, const TrialPlan& plan) {
  return trials.cluster.step(0) != nullptr && trials.precision.tolerance > 0 &&
         !isCheap(trials, plan, kWorthBursts);
}

// Returns how many, and the error of that. Between racks, the trays without a head finish earlier, which the
// mean over ranks gains once in all iterations.
std::pair<int, double> leaveOutTrays(const Trials& trials, TrialPlan& plan) {
  constexpr double kLead = 0.075;  // of an operation; fitted to 512 MiB on two racks of GB200
  if (plan.call.empty() || trials.precision.tolerance == 0 || isCheap(trials, plan)) return {};
  const nccl::Communicator& communicator = trials.cluster.communicator(0);
  const double error = communicator.groups.front().agreement.hosts > 1 ? kLead / trials.iterations : 0;
  if (error > trials.precision.tolerance / 2 && plan.budgets < kDear) return {};
  const auto is_own = [own = hostsOf(trials.scenario.jobs.front())](int host) { return own.contains(host); };
  for (const Job& other : std::span(trials.scenario.jobs).subspan(1)) {
    if (ncclJobOf(other) != nullptr && std::ranges::any_of(hostsOf(other), is_own)) return {};
  }
  const int trays = leaveOutEqualTrays(trials.scenario, *trials.job, communicator, plan.call);
  if (trays > 0) plan = trials.withCosts(plan);
  return {trays, trays > 0 ? error : 0};
}

// Starts again with smaller ones whenever they meet what they are too large for. They are borne where single
// packets would exceed the budget, and luck is then part of the error.
Answer withLargestBursts(Trials& trials, TrialPlan plan) {
  if (!isCheap(trials, plan, plan.rail ? 1 : kWorthBursts)) plan.burst = trials.precision.quiet_burst;
  for (;;) {
    try {
      Answer answer = extrapolate(trials, plan);
      const Observations& observed = answer.result.observed;
      if (plan.burst > Bytes() && observed.failure) throw BurstsTooLarge{observed.counters.slowedDown()};
      answer.result.shortcuts.burst = plan.burst;
      if (plan.burst > Bytes()) addError(answer.result.shortcuts.error, errorOfBursts(observed));
      if (plan.burst > Bytes() || plan.rail) addError(answer.result.shortcuts.error, luckOf(observed));
      return answer;
    } catch (const BurstsTooLarge& met) {
      plan.burst = plan.affordable && !met.slowed_down ? Bytes() : trials.precision.burstBelow(plan.burst);
    }
  }
}

// Nothing if no rail can stand for all, or if it leaves doubts and all are affordable.
std::optional<SimulationResult> onOneRail(Trials& trials, const TrialPlan& all) {
  constexpr double kErrorOfSharedPauses = 0.1;  // assumed, as is the next
  constexpr Bytes kDeepQueue = kibibytes(512);
  const std::optional<EqualRails> rails = findEqualRails(trials, all);
  if (!rails) return std::nullopt;
  Answer answer = withLargestBursts(trials, rails->one);
  SimulationResult& result = answer.result;
  const Observations& observed = result.observed;
  // Repeating what was trimmed takes no luck.
  if (observed.failure || observed.counters.retransmits > observed.counters.nacks) return std::nullopt;
  // Rails that meet also fill a buffer together, and share the pauses that follow.
  const bool share_pauses =
      rails->meet && (observed.blocked_share > 0 || observed.counters.peak_switch_buffer > kDeepQueue);
  // The unluckiest rail sets the time, roughly as Blom's formula has it. Luck with rates outlasts iterations.
  const double worst = quantile(boost::math::normal(), (rails->count - 0.375) / (rails->count + 0.25));
  const bool random = observed.counters.slowedDown() || rails->collide;
  const double luck = random ? std::max(answer.spread, luckOf(observed, {Delay::RateControl})) * worst : 0;
  const bool rough = std::max(luck * 3 / 2, luckOf(observed)) > trials.precision.tolerance;
  // One rail may show none of another's deep cuts, unless its NICs each have all of a host's channels.
  const bool few = all.call.front().algorithm() != nccl::Algorithm::NvlsTree ||
                   joinsHostsByNvLink(trials.cluster.communicator(0));
  if ((share_pauses || rough || (few && observed.counters.cnps > 0)) && all.budgets < kDear) return {};
  setTime(result, scaledBy(result.jobs.front().point.value().time.value(), 1 + luck),
          std::hypot(luck * 2 / 3, share_pauses ? kErrorOfSharedPauses : 0, rails->error));
  multiplyCounters(result, rails->count, rails->count);
  result.shortcuts.rails = rails->count;
  return std::move(result);
}

SimulationResult byTrials(Trials& trials, TrialPlan plan) {
  const auto [trays, error] = leaveOutTrays(trials, plan);
  const bool cheap = isCheap(trials, plan);
  plan.affordable &= !cheap;  // many cheap iterations get no more than the usual budget
  std::optional<SimulationResult> found =
      cheap ? withFewerIterations(trials, plan).result : onOneRail(trials, plan);
  SimulationResult result = found ? std::move(*found) : withLargestBursts(trials, plan).result;
  result.shortcuts.trays_left_out = trays;
  addError(result.shortcuts.error, error);
  if (std::optional<Point>& point = result.jobs.front().point) {
    point->size = plan.call.front().size();
    point->count = plan.call.front().count();
  }
  return result;
}

}  // namespace

void foresee(const Trials& trials) {
  if (!trials.options.on_warning) return;
  TrialPlan largest = planOf(trials, std::ranges::max(trials.sizes));
  leaveOutTrays(trials, largest);
  if (!probesStep(trials, largest)) announce(trials, trials.precision, largest);
}

std::optional<SimulationResult> simulateSize(Trials& trials, std::size_t size_index) try {
  if (trials.simulator.interrupted()) return std::nullopt;
  const TrialPlan plan = planOf(trials, trials.sizes[size_index]);
  const bool probes = probesStep(trials, plan);
  if (probes || (trials.options.fidelity != Fidelity::Packet && trials.cluster.step(0) == nullptr)) {
    SimulationResult result = probes ? probeStep(trials) : byTrials(trials, plan);
    const bool rough = probes && result.shortcuts.error >= trials.precision.tolerance / 3;
    if (!(rough && isCheap(trials, plan, kWorthExactStep)) && allowForTimeouts(trials, plan, result))
      return result;
    if (trials.options.on_warning && plan.call.empty()) announce(trials, {}, plan);
  }
  trials.memory.check(plan, plan.effort);
  Monitor none;
  return trials.simulator.simulate(plan, none);
} catch (const Interrupted&) {
  return std::nullopt;
}

}  // namespace fabsim

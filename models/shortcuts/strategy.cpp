#include "models/shortcuts/strategy.hpp"

#include <boost/math/distributions/normal.hpp>
#include <cmath>

#include "models/shortcuts/extrapolation.hpp"
#include "models/shortcuts/forecast.hpp"
#include "models/shortcuts/shortened_call.hpp"
#include "models/shortcuts/shortened_flows.hpp"
#include "models/shortcuts/step/probed_step.hpp"
#include "models/workload/step_times.hpp"

namespace fabsim {
namespace {

constexpr double kErrorOfSharedPauses = 0.1;  // assumed, as are the next two
constexpr Bytes kDeepQueue = kibibytes(512);
constexpr double kWorthBursts = 4;  // cheap iterations; on less they save too little for what they risk

constexpr double kWorthExactStep = 200;  // the same, for a step whose probes leave much to luck

SimulationPlan planOfOne(const EqualRails& rails, const SimulationPlan& all) {
  return {{withWorkers(all.call.front(), rails.workers)}, {}, rails.kept};
}

// Of so many draws from the standard normal distribution, by Blom's formula.
double expectedLargest(int draws) {
  return boost::math::quantile(boost::math::normal(), (draws - 0.375) / (draws + 0.25));
}

}  // namespace

Strategy::Strategy(const Cluster& cluster, const RunOptions& options, Simulator& simulator)
    : cluster_(cluster),
      options_(options),
      simulator_(simulator),
      trials_(cluster, options, simulator, precisionOf(cluster, options)) {}

SimulationPlan Strategy::planOf(std::size_t size_index) const {
  if (trials_.job() == nullptr) return {};
  return {callOn(cluster_.communicator(0), trials_.job()->sizes[size_index])};
}

// Counters and series are of every port.
std::optional<EqualRails> Strategy::equalRailsOf(const SimulationPlan& plan) const {
  if (plan.call.empty() || trials_.precision().tolerance == 0 || options_.port_counters ||
      options_.sample_interval)
    return std::nullopt;
  return findEqualRails(cluster_, plan.call.front());
}

void Strategy::foresee() const {
  if (!options_.on_warning || probesStep()) return;
  const std::vector<Bytes> sizes = trials_.job() != nullptr ? trials_.job()->sizes : std::vector<Bytes>();
  const std::size_t largest = std::max_element(sizes.begin(), sizes.end()) - sizes.begin();
  announce(cluster_, options_, trials_.precision(), planOf(largest), [&](const SimulationPlan& all) {
    const std::optional<EqualRails> rails = equalRailsOf(all);
    return rails ? planOfOne(*rails, all) : all;
  });
}

std::optional<SimulationResult> Strategy::simulate(std::size_t size_index) {
  if (simulator_.interrupted()) return std::nullopt;
  const SimulationPlan plan = planOf(size_index);
  if (probesStep()) {
    std::optional<SimulationResult> probed = probeStep(cluster_, options_, trials_.precision(), simulator_);
    if (!probed || probed->shortcuts.error < trials_.precision().tolerance / 3 ||
        !affordsWholeStep(kWorthExactStep))
      return probed;
  }
  if (options_.fidelity == Fidelity::Packet || cluster_.step(0) != nullptr) {
    checkMemory(cluster_, options_, plan);
    Monitor none;
    return simulator_.simulate(plan, none);
  }
  std::optional<Answer> answer = isCheap(plan) ? withWholeOperations(trials_, {plan}) : onOneRail(plan);
  if (!answer && !simulator_.interrupted()) answer = withLargestBursts(plan);
  if (!answer) return std::nullopt;
  if (std::optional<Point>& point = answer->result.jobs.front().point) {
    point->size = plan.call.front().size();
    point->count = plan.call.front().count();
  }
  return std::move(answer->result);
}

bool Strategy::isCheap(const SimulationPlan& plan, double times) const {
  return secondsOfEvents(effortOf(cluster_, plan).events()) < times * options_.cheap_seconds;
}

bool Strategy::affordsWholeStep(double times) const {
  return isCheap({}, times) && replayStep(*cluster_.step(0), {}, 0).end < sim::kHorizon / 2;
}

bool Strategy::probesStep() const {
  return cluster_.step(0) != nullptr && trials_.precision().tolerance > 0 && !affordsWholeStep(kWorthBursts);
}

// Of all iterations, packet by packet.
double Strategy::budgetsOf(const SimulationPlan& plan) const {
  const int iterations = plan.call.empty() ? 1 : trials_.job()->iterations;
  return effortOf(cluster_, plan).events() * iterations / static_cast<double>(trials_.precision().budget);
}

// Nothing if no rail can stand for all.
std::optional<Answer> Strategy::onOneRail(const SimulationPlan& plan) {
  const std::optional<EqualRails> rails = equalRailsOf(plan);
  std::optional<Answer> answer = rails ? withLargestBursts(planOfOne(*rails, plan)) : std::nullopt;
  if (!answer) return answer;
  SimulationResult& result = answer->result;
  if (result.observed.failure || result.observed.counters.retransmits > 0) return std::nullopt;
  // Rails that meet also fill a buffer together, and share the pauses that follow.
  const bool queues =
      result.observed.blocked_share > 0 || result.observed.counters.peak_switch_buffer > kDeepQueue;
  if (rails->meet && queues) {
    if (budgetsOf(plan) < kDear) return std::nullopt;
    result.shortcuts.error = std::hypot(result.shortcuts.error, kErrorOfSharedPauses);
  }
  // The unluckiest rail sets the time.
  const bool random = result.observed.counters.cnps > 0 || rails->collide;
  const double luck =
      random ? std::max(answer->spread, lastingLuckOf(result.observed)) * expectedLargest(rails->count) : 0;
  // That correction is rough, so all rails are simulated instead of a large one, if they are affordable.
  if (std::max(luck * 3 / 2, luckOf(result.observed)) > trials_.precision().tolerance &&
      budgetsOf(plan) < kDear)
    return std::nullopt;
  setTime(result, scaledBy(result.jobs.front().point.value().time.value(), 1 + luck), luck * 2 / 3);
  multiplyCounters(result, rails->count, rails->count);
  result.shortcuts.rails = rails->count;
  return answer;
}

// Starts again with smaller ones whenever they meet what they are too large for. They are borne where single
// packets would exceed the budget, and luck is then part of the error.
std::optional<Answer> Strategy::withLargestBursts(const SimulationPlan& given) {
  const Precision& precision = trials_.precision();
  // Under congestion trials spend dear budgets too, on events that cost twice as much. One rail is never
  // exact.
  const bool affords_packets = budgetsOf(given) < (given.rail ? kDear : 2 * kDear);
  TrialPlan plan{given, {}, affords_packets};
  for (plan.burst = isCheap(given, given.rail ? 1 : kWorthBursts) ? Bytes() : precision.quiet_burst;;) {
    plan.limits.cnps = plan.burst > precision.congested_burst;
    plan.limits.pauses = affords_packets && !plan.rail;
    plan.limits.luck = plan.limits.cnps || affords_packets ? std::optional(toleranceOf(options_.fidelity) / 2)
                                                           : std::nullopt;
    std::optional<Answer> answer =
        plan.call.empty() ? extrapolateFlows(trials_, plan) : extrapolate(trials_, plan);
    if (!answer) return answer;
    if (plan.burst > Bytes() && (answer->outran_bursts || answer->result.observed.failure)) {
      const bool smaller_may_do =
          plan.limits.cnps && (!affords_packets || answer->result.observed.counters.cnps > 0);
      plan.burst = smaller_may_do ? precision.congested_burst : Bytes();
      continue;
    }
    Shortcuts& shortcuts = answer->result.shortcuts;
    shortcuts.burst = plan.burst;
    const Observations& observed = answer->result.observed;
    if (plan.burst > Bytes()) shortcuts.error = std::hypot(shortcuts.error, errorOfBursts(observed));
    if (plan.burst > Bytes() || plan.rail) shortcuts.error = std::hypot(shortcuts.error, luckOf(observed));
    return answer;
  }
}

}  // namespace fabsim

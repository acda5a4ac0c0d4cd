#include "models/shortcuts/trials.hpp"

#include "models/observe/observe.hpp"
#include "models/shortcuts/partial_call.hpp"

namespace fabsim {
namespace {

// DCQCN lowers a rate that does not bind a little with every mark, for tens of milliseconds, and the time
// shows nothing of that until it does bind. Inverses give most weight to the rates that are nearest to it.
double slownessOf(Network& network) {
  double slowness = 0;
  for (const Rate ceiling : network.ceilings()) slowness += 1 / toGigabitsPerSecond(ceiling);
  return slowness;
}

// Ends a simulation once its iterations tell the mean of all, however noisy they are, and as soon as it meets
// what its bursts are too large for.
class SteadyState final : public Monitor {
 public:
  SteadyState(const Trials& trials, const TrialPlan& plan, const Question& question)
      : trials_(trials), plan_(plan), question_(question) {
    if (bursts_.cnps || bursts_.pauses) bursts_.most_luck = toleranceOf(trials.options.fidelity) / 2;
  }

  // Nothing if it was interrupted.
  std::optional<Trial> run() {
    trials_.memory.check(plan_, plan_.effort);
    std::optional<SimulationResult> result = trials_.simulator.simulate(plan_, *this);
    if (!result) return std::nullopt;
    trial_.outran_bursts =
        bursts_.lookNow(trials_.scenario, result->observed.counters, luckOf(result->observed));
    trial_.result = std::move(*result);
    trial_.warm_up = std::move(snapshots_[trial_.first_steady]);
    return std::move(trial_);
  }

  bool stops(SimulationState& state) override {
    if (state.workloads.front()->atBarrier()) snapshots_.front().slowness = slownessOf(state.network);
    const PeriodEstimator* periods = state.workloads.front()->periods();
    if (periods != nullptr && periods->seen() >= std::ssize(snapshots_)) {
      recordIteration(state, *periods);
      bursts_.lookNow(trials_.scenario, snapshots_.back().total, luckOf(trial_.result.observed));
      enough_ = hasSeenEnough(state.network.engine().events());
    }
    return bursts_.look(state.network, luckOf(trial_.result.observed)) || enough_;
  }

 private:
  void recordIteration(SimulationState& state, const PeriodEstimator& periods) {
    Network& network = state.network;
    Workload& measured = *state.workloads.front();
    const Time now = network.engine().now();
    const int seen = periods.seen();
    const auto ports = trials_.options.port_counters ? readPortCounters(network) : std::vector<PortCounter>();
    snapshots_.resize(seen + 1, {now, network.counters(), ports, slownessOf(network)});
    trial_.ends = periods.finishes();
    if (next_change_ <= now) {
      // Along a chain, iterations that are yet to end may have passed the place of the change before it.
      undisturbed_from_ = seen - 1 + static_cast<int>(std::max<std::int64_t>(measured.underWay() - 1, 0));
      trial_.last_change = now;
    }
    next_change_ = state.faults.next();
    neighbours_seen_ = true;
    for (const auto& workload : state.workloads) {
      workload->done();
      const Time latest = trial_.ends[seen].last - trial_.ends[seen - 1].last;
      next_change_ = std::min(next_change_, workload->nextChange(latest));
      neighbours_seen_ &= workload->periods() == nullptr || workload->periods()->seen() > 0;
    }

    if (seen <= 2) trial_.result.observed = observe(network, measured);
    trial_.result.observed.critical_path = measured.criticalPath();

    // The warm-up is the first third of the iterations since the last change, and any that stand out next.
    trial_.repeats_exactly = periods.steady() && measured.done();
    const int warm = undisturbed_from_ + std::max(1, (seen - undisturbed_from_) / 3);
    int& first = trial_.first_steady = trial_.repeats_exactly ? seen - 1 : std::min(warm, seen - 1);
    while (seen - first > 3 && trial_.spread(/*skipped=*/1) < trial_.spread() * 2 / 3) ++first;
    trial_.disturbed = first <= undisturbed_from_ && hasClock(trials_.scenario);
    const double slowness = snapshots_.back().slowness;
    trial_.drift =
        slowness == 0 ? 0 : std::max(0.0, 1 - snapshots_[first].slowness / slowness) / (seen - first);
  }

  bool hasSeenEnough(std::uint64_t events) const {
    constexpr std::uint64_t kFewEvents = 1 << 19;  // take so little time that stopping saves nothing
    // Half is left for the other shortcuts, and no more iterations tell what luck other rails would have.
    const double luck = plan_.rail ? luckOf(trial_.result.observed, {Delay::RateControl}) : 0;
    const double allowed = trials_.precision.tolerance, tolerance = std::max(allowed, luck) / 2;
    const int seen = trial_.seen();
    const auto [wanted, of] = question_;
    if (seen >= wanted) return true;
    const bool present = of == Question::Of::Present, endless = of == Question::Of::Endless;
    const Time end = snapshots_.back().time + trial_.steadyPeriod().period.last * (wanted - seen);
    const bool meets_change = !present && next_change_ != sim::kNever && next_change_ <= end;
    if (allowed == 0 || trial_.disturbed || meets_change) return false;
    // For a longer operation it is the slowest rank's pace that is wanted, so a lead does not matter.
    Estimate mean = trial_.meanOver(endless ? 1'000'000 : wanted);
    if (endless) mean.lead = 0;
    // A run of single packets that is finished has no error at all. Each of its packet-hops is two events.
    const bool exact = plan_.affordable && plan_.burst == Bytes() && !plan_.rail && !present &&
                       plan_.repetition == Repetition::AsTimed;
    const int budgets = exact ? 4 * kDear : mean.presentError() > kDear * tolerance ? kDear : 1;
    const bool nearly_done = !endless && 3 * seen >= 2 * wanted;
    if (trials_.precision.budgetsOf(events) > budgets && !nearly_done) return true;
    if (of == Question::Of::Whole && !plan_.rail && 2 * seen > wanted) return false;
    // Ranks that are coupled loosely can go through a cycle of several iterations.
    if (seen - trial_.first_steady < (trials_.coupled ? 2 : 6) || events < kFewEvents) return false;
    return present || luck > allowed ? mean.presentError() < tolerance
                                     : neighbours_seen_ && mean.error() < tolerance;
  }

  const Trials& trials_;
  const TrialPlan& plan_;
  Question question_;
  BurstWatch bursts_{plan_.burst, plan_.burst > trials_.precision.congested_burst,
                     plan_.affordable && !plan_.rail};
  Trial trial_;
  bool enough_ = false, neighbours_seen_ = false;
  std::vector<Counts> snapshots_{1};  // at the start, and at the end of each iteration
  int undisturbed_from_ = 0;          // the iteration in which the traffic or the fabric last changed
  Time next_change_;
};

}  // namespace

TrialPlan Trials::withCosts(SimulationPlan plan) const {
  const Effort effort = effortOf(cluster, plan);
  const double budgets = precision.budgetsOf(effort.events() * iterations);
  // Under congestion trials spend dear budgets too, on events that cost twice as much. One rail is never
  // exact.
  const bool affordable = budgets < (plan.rail ? kDear : 2 * kDear);
  return {std::move(plan), effort, budgets, affordable};
}

Trial Trials::run(const TrialPlan& plan, const Question& question) {
  std::optional<Trial> trial =
      plan.call.empty() ? SteadyState(*this, plan, question).run() : recall(plan, question);
  if (!trial) throw Interrupted{};
  if (trial->outran_bursts) throw BurstsTooLarge{trial->result.observed.counters.slowedDown()};
  return std::move(*trial);
}

std::optional<Trial> Trials::recall(const TrialPlan& plan, const Question& question) {
  // The largest bursts give way at the first doubt anyway.
  const Key key(signatureOf(plan.call), plan.burst, plan.rail ? plan.rail->gpu : -1, plan.repetition,
                plan.affordable && !plan.rail && plan.burst <= precision.congested_burst, question.of);
  std::unique_lock lock(mutex_);
  const auto known = open_ended_.find(key);
  if (known != open_ended_.end() && known->second.seen() <= question.iterations) return known->second;
  lock.unlock();
  const std::optional<Trial>& trial =
      remembered_.get({key, question.iterations}, [&] { return SteadyState(*this, plan, question).run(); });
  lock.lock();
  if (question.of == Question::Of::Endless && trial && !trial->outran_bursts &&
      !trial->result.observed.failure && trial->seen() < question.iterations)
    open_ended_.try_emplace(key, *trial);
  return trial;
}

}  // namespace fabsim

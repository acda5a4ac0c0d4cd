#include "models/shortcuts/extrapolation.hpp"

#include "models/shortcuts/timeouts.hpp"

namespace fabsim {
namespace {

constexpr int kUsualIterations = 4;  // until a noisy pace is known

// What the repeats that were left out add.
struct Line {
  Time added, doubt, bend;  // the last is how much more that is than by the slope before
};

double shareOfVariance(double a, double b) { return a == 0 ? 0 : a * a / (a * a + b * b); }

// The last two trials give the slope with least bias, and the first and last that with least noise. The
// former is taken as far as the two differ by more than noise. `rest` is in multiples of the last trial.
Line lineThrough(std::span<const Estimate> periods, Time Finishes::*finish, double rest) {
  std::array<double, 3> times{}, noises{};
  for (std::size_t i = 1; i <= std::min<std::size_t>(periods.size(), 3); ++i) {
    times[3 - i] = static_cast<double>((periods[periods.size() - i].period.*finish).count());
    noises[3 - i] = times[3 - i] * periods[periods.size() - i].presentError();
  }
  if (periods.size() == 2) times[0] = times[1] - (times[2] - times[1]) / 2;
  const double late = (times[2] - times[1]) * 2 * rest, wide = (times[2] - times[0]) * 4 / 3 * rest;
  const double bend = late - wide,
               bend_noise = std::hypot(noises[0] * 4 / 3, noises[1] * 2, noises[2] * 2 / 3) * rest;
  const double trust = shareOfVariance(bend, bend_noise);
  const double noise = std::hypot(noises[2] * (1 + rest * 4 / 3), noises[0] * rest * 4 / 3);
  // As far as noise hides the slope, time goes with the repeats. That is assumed to hold within a third.
  const double evenly = times[2] * rest, unseen = shareOfVariance(noise, evenly / 3);
  return {Time(std::llround(std::max(std::lerp(wide + trust * bend, evenly, unseen), 0.0))),
          Time(std::llround(std::hypot((bend < 0 ? 2 : 1) * trust * bend, noise))),
          Time(std::llround(3 * trust * bend))};
}

bool changesByTheClock(const Scenario& scenario) {
  return hasTimedFaults(scenario) ||
         std::any_of(scenario.jobs.begin() + 1, scenario.jobs.end(), [](const Job& job) {
           return !std::holds_alternative<CollectiveJob>(job.work) || startOf(job) > Time();
         });
}

// Trials of ever more repeats give the time of a repeat, and that of an operation's ends. What drifts or
// changes by the clock shows in neither, so one more trial goes on for as many repeats as all the job's
// iterations have. Each step is false if whole operations, which are surer, must do or cost hardly more.
class Extrapolation {
 public:
  // The last rank of a single iteration shows a sparse ring's pace. More would give its chunks no time to
  // leave their first ranks.
  Extrapolation(Trials& trials, const TrialPlan& whole, const Extent& extent, bool sparse = false)
      : trials_(trials), whole_(whole), extent_(extent), sparse_(sparse) {}

  std::optional<Answer> answer() {
    if (!chooseRepetition() || !findLine() || (hasMemory() && whole_.affordable) || !followJob()) return {};
    return Answer{result(), last_.spread() / std::sqrt(longer())};
  }

 private:
  // A failure or a timeout takes its time whatever the size.
  bool run(const Question& question) {
    TrialPlan part = whole_;
    part.call = partOf(whole_.call, {extent_});
    part.repetition = repetition_;
    last_ = trials_.run(part, question);
    return !observed().failure && !(hasRareTimeouts(trials_.cluster) && observed().own.timeouts > 0);
  }

  const Observations& observed() const { return last_.result.observed; }
  bool hasMemory() const { return observed().counters.anySetback() || has_clock_; }
  bool repeats() const { return repetition_ != Repetition::Once; }
  double longer() const { return timesLonger(extent_); }
  double budgets() const { return trials_.precision.budgetsOf(last_.result.events); }

  double budgetsOfWhole() const {
    return budgets() / last_.seen() * longer() * std::min(iterations_, kUsualIterations);
  }

  // One iteration a trial will do where nothing outlasts it and its ends are a small part of the whole, as a
  // ring's are. It must do where more would exceed the budget.
  bool chooseRepetition() {
    constexpr double kCheap = 0.25, kSmallPart = 64;
    // A delay reaches more of loosely coupled ranks in many short iterations than in the job's few.
    if ((by_the_clock_ && !coupled_) || !run({1}) || budgetsOfWhole() < kCheap) return false;
    if (hasMemory() && (whole_.affordable || sparse_ || (longer() < 2 * kFirstThree && budgetsOfWhole() < 1)))
      return false;
    const bool ends_matter = !coupled_ || (extent_.unit != Extent::Unit::Hops && longer() < kSmallPart);
    if (!sparse_ && (hasMemory() || ends_matter) && budgets() * kFirstThree * kUsualIterations < kDear)
      repetition_ = Repetition::AsTimed;
    if (by_the_clock_) repetition_ = Repetition::ForEver;
    return true;
  }

  bool findLine() {
    for (const std::int64_t first = extent_.kept;; extent_.kept *= 2) {
      // `followJob` sees to what changes by the clock. Without one, a smaller size may have asked the same.
      const Question present{by_the_clock_ ? std::llround(longer() * iterations_) : iterations_,
                             has_clock_ ? Question::Of::Present : Question::Of::Whole};
      if (!run(repeats() ? present : Question{1}) || (by_the_clock_ && last_.disturbed)) return false;
      shorter_.push_back(last_);
      // A change by the clock takes the same time from a short trial as from the job, and so is left out.
      const Estimate each = repeats() && !by_the_clock_ ? last_.meanOver(iterations_) : last_.steadyPeriod();
      periods_.push_back(repeats() ? each : Estimate{each.period, hasMemory() ? each.noise : 0});
      // Where the first trial alone spends the budget, luck outweighs any bend that a middle one would show.
      if (periods_.size() == 1 && hasMemory() && longer() >= 8 && budgets() > 1) {
        extent_.kept *= 2;
      } else if (periods_.size() == 2 && extent_.kept == 4 * first) {
        const Finishes from = periods_[0].period, to = periods_[1].period;
        const Finishes middle{(2 * from.mean + to.mean) / 3, (2 * from.last + to.last) / 3};
        periods_.insert(periods_.begin() + 1, {middle, periods_[0].noise});
      }
      if (const std::optional<bool> good = judgeLine()) return *good;
    }
  }

  // Where each rank needs every other's data, the slowest paces all, and a lead is gained once in all
  // iterations. Between sends and receives, the trials' iterations gain as the job's do. Otherwise it lasts
  // until buffers are full, which may be at any time.
  Lead lead() const {
    if (sparse_) return {};
    if (coupled_) return {0.5 / iterations_, 0.5 / iterations_};
    return extent_.unit == Extent::Unit::Chunks && repeats() ? Lead{1, 0} : Lead{0.5, 0.5};
  }

  // In the trial so many from the end, and not yet in the one before. That costs a step, and is no slope.
  bool beginsToBind(int back) const {
    const auto binds = [&](int i) { return ratesBind(shorter_.end()[-i].result.observed); };
    return back < std::ssize(shorter_) && binds(back) && !binds(back + 1);
  }

  Estimate lineOfWhole() const {
    constexpr double kDoubtOfShortPipeline = 0.05;  // assumed
    Estimate line = periodOfWhole(std::span(periods_).last(beginsToBind(2) ? 2 : 3), extent_, lead());
    const Finishes &last = periods_.back().period, &before = periods_[periods_.size() - 2].period;
    if (sparse_) {
      line.period.mean = line.period.last;
    } else if (!repeats()) {
      // One iteration does not show how much of the ranks' lead the next one uses.
      const Time half = scaledBy(last.last - last.mean, (1 - 1.0 / iterations_) / 2);
      line.period.mean += half;
      addError(line.noise, ratio(half, line.period.mean));
    }
    // Until an operation is longer than its pipeline, its first stages have ended before its last begin, and
    // so do not compete with them. In a tree those are the way up and the way down.
    const Time ends = 2 * before.mean - last.mean;
    if (extent_.unit == Extent::Unit::Loops && 3 * ends >= last.mean)
      addError(line.noise, kDoubtOfShortPipeline);
    return line;
  }

  // Channels start in step, and so pause together. It can take them dozens of repeats to drift apart and fill
  // each other's pauses, and until then the line is straight.
  bool mayStillFillItsLink() const {
    constexpr double kBusy = 0.5, kFull = 0.97;
    const std::vector<Load>& loads = observed().busiest;
    const auto link = std::ranges::find(loads, Resource::Link, &Load::resource);
    return link != loads.end() && link->utilisation > kBusy && loads.front().utilisation < kFull;
  }

  // Whether the line through the trials will do. Nothing if it is worth a longer one.
  std::optional<bool> judgeLine() {
    const double next = 2 * budgets();
    // A quiet ring's pace lies between that of its mean rank and its last, so two dear trials may do.
    if (periods_.size() == 2 && extent_.unit == Extent::Unit::Hops && !hasMemory() && !sparse_ && next > 1) {
      line_ = periodOfWhole(periods_, extent_, {0.5, 0.5});
      if (line_.noise <= trials_.precision.tolerance * (next > 2 ? kDear : 2)) return true;
    }
    if (periods_.size() < 3) return std::nullopt;
    line_ = lineOfWhole();
    // Half the tolerance is left for the other shortcuts, and no line makes up for the luck that they change.
    const double luck = whole_.burst > Bytes() || whole_.rail ? luckOf(observed()) : 0;
    const double wanted = std::max(trials_.precision.tolerance / 2, luck);
    // The more a line is in doubt, the more budgets a longer trial is worth, until two have spent one each.
    const int most = trials_.precision.budgetsOf(shorter_.end()[-2].result.events) > 1 ? 1 : kDear;
    const double doubt = beginsToBind(1) ? HUGE_VAL : line_.noise / wanted;
    const double worth = doubt > 2 ? most : doubt > 1 ? 1 : mayStillFillItsLink() ? 0.125 : 0;
    if (longer() >= 4 && next <= worth) return std::nullopt;
    return line_.noise <= 2 * wanted || (!whole_.affordable && budgetsOfWhole() > kDear);
  }

  // How many times as much congestion the whole operation meets as the line's last trial. What only an
  // operation's start causes does not grow with it. It is taken to grow as a power of the repeats.
  double exposure() const {
    const auto signsOf = [](const Trial& trial) {
      const Counters& counted = trial.result.observed.counters;
      return static_cast<double>(counted.ecn_marks + counted.pause_frames + counted.drops +
                                 counted.corrupted_frames) *
             ratio(trial.steadyPeriod().period.mean, trial.result.observed.elapsed);
    };
    const double signs = signsOf(shorter_.back()), before = signsOf(shorter_.end()[-2]);
    if (has_clock_ || before == 0 || ratesBind(shorter_.back().result.observed)) return longer();
    return std::pow(longer(), std::log2(std::clamp(signs / before, 1.0, 2.0)));
  }

  bool followJob() {
    if (!coupled_ && ratesBind(observed()) && budgetsOfWhole() < kDear) return false;
    timed_ = std::llround(exposure() * iterations_);
    untimed_ = observed().own.slowedDown() && !has_clock_ ? std::llround(exposure()) : 0;
    const bool would_see_more = repeats() && 2 * budgets() < 1;
    if (!by_the_clock_ && !(hasMemory() && would_see_more && exposure() > 2)) return true;
    repetition_ = Repetition::ForEver;
    if (!run({untimed_ + timed_, by_the_clock_ ? Question::Of::Whole : Question::Of::Endless})) return false;
    // Short operations have more ends, so their clock runs ahead of the job's. It may miss a late change.
    if (last_.last_change > trials_.job->start + line_.period.mean * iterations_ / 2) return false;
    // Ranks that draw apart meanwhile do so by the iteration, of which this trial has more than the job.
    const Finishes before = periods_.back().period, now = last_.meanOver(timed_, untimed_).period;
    if (ratio(now.last, now.mean) - ratio(before.last, before.mean) > trials_.precision.tolerance)
      return false;
    const Time later =
        scaledBy(now.last - before.last, longer() * ratio(line_.period.mean, line_.period.last));
    line_.period = {line_.period.mean + later, line_.period.last + later};
    return true;
  }

  SimulationResult result() const {
    const Estimate mean = last_.meanOver(timed_, untimed_);
    // Rates can tilt a line below what the busiest resource needs, or above the trial's repeats in turn.
    const Time in_turn = scaledBy(mean.period.mean, longer());
    Time time = line_.period.mean;
    if (ratesBind(observed()) && coupled_ && !has_clock_ && !observed().busiest.empty())
      time = std::clamp(time, scaledBy(in_turn, std::min(1.0, observed().busiest[0].utilisation)), in_turn);
    // Counters cover the job's iterations if `packet` would simulate them all.
    const std::int64_t covered = timed_ + (repetition_ == Repetition::AsTimed ? 0 : untimed_);
    SimulationResult result =
        last_.continued(hasMemory() ? std::max<std::int64_t>(covered - last_.seen(), 0) : 0);
    multiplyCounters(result, longer() / (hasMemory() ? exposure() : 1), hasMemory() ? 1 : exposure());

    Point& point = result.jobs.front().point.value();
    point.iterations = std::min(last_.seen(), iterations_);
    // So many of the trial's iterations stand for one of the job's.
    const auto span = std::min<std::int64_t>(by_the_clock_ ? std::llround(longer()) : 1, last_.seen());
    point.slowest_iteration = time;
    for (std::int64_t end = span; end <= last_.seen(); end += span) {
      const Time excess = last_.ends[end].mean - last_.ends[end - span].mean - mean.period.mean * span;
      point.slowest_iteration = std::max(point.slowest_iteration, time + excess);
    }
    point.slowest_rank = line_.period.last;
    result.observed.critical_path =
        observed().critical_path.continuedTo(time, shorter_.front().result.observed.critical_path);
    for (Load& load : result.observed.busiest)
      load.utilisation = std::min(1.0, load.utilisation * longer() * ratio(mean.period.mean, time));
    setTime(result, time, std::hypot(std::max(line_.noise, mean.noise), mean.drift));
    result.shortcuts.extent = extent_;
    return result;
  }

  Trials& trials_;
  const TrialPlan& whole_;
  Extent extent_;
  const bool sparse_, coupled_ = whole_.call.size() == 1 && trials_.coupled;
  const bool has_clock_ = hasClock(trials_.scenario), by_the_clock_ = changesByTheClock(trials_.scenario);
  const int iterations_ = trials_.iterations;
  Repetition repetition_ = Repetition::Once;
  std::vector<Trial> shorter_;
  std::vector<Estimate> periods_;  // of those
  Trial last_;
  Estimate line_;
  // The last trial's iterations that meet as much as the job's, and as the one before them that is not timed.
  std::int64_t timed_ = 0, untimed_ = 0;
};

// Ranks wait for a chunk in only some of their hops, and pass on empty ones in the others, so the time lies
// between those of a full and an empty ring. That holds as far as chunks among empty ones keep a full ring's
// pace.
std::optional<Answer> roundASparseRing(Trials& trials, const TrialPlan& plan, const Extent& extent,
                                       const nccl::SparseRing& ring) {
  constexpr double kDoubtOfEmptyChunks = 0.1;  // assumed
  std::optional<Answer> answer;
  std::vector<Time> times;
  for (const std::optional<Bytes> payload : {std::optional(ring.chunk), {Bytes()}, {}}) {
    TrialPlan refilled = plan;
    refilled.call = partOf(plan.call, {.payload = payload});
    answer = Extrapolation(trials, refilled, extent, /*sparse=*/true).answer();
    if (!answer) return answer;
    times.push_back(answer->result.jobs.front().point.value().time.value());
  }
  const Time full = times[0], empty = times[1], among_empty = times[2];
  const Time gain = scaledBy(std::max(full - empty, Time()), 1 - ring.awaitedShare(trials.iterations));
  const double error = std::hypot(kDoubtOfEmptyChunks * ratio(gain, full), ratio(among_empty, full) - 1);
  if (error > trials.precision.tolerance && plan.affordable) return std::nullopt;
  Point& point = answer.value().result.jobs.front().point.value();
  point.slowest_iteration = point.slowest_rank = Time();
  setTime(answer.value().result, full - gain, error);
  return answer;
}

}  // namespace

Estimate periodOfWhole(std::span<const Estimate> periods, const Extent& extent, Lead lead) {
  const double rest = static_cast<double>(extent.whole - extent.kept) / static_cast<double>(extent.kept);
  const Line mean = lineThrough(periods, &Finishes::mean, rest),
             last = lineThrough(periods, &Finishes::last, rest);
  // The rank that is last after a few repeats has had the worst of them. What that adds halves with each
  // doubling.
  Line pace = last;
  pace.added += std::min(last.bend, Time());
  if (pace.added <= mean.added) pace = mean;
  const Time gained = pace.added - mean.added;
  const Finishes& kept = periods.back().period;
  const Finishes whole{kept.mean + pace.added - scaledBy(gained, lead.kept), kept.last + pace.added};
  const Time doubt = scaledBy(pace.doubt, 1 - lead.kept) + scaledBy(mean.doubt, lead.kept);
  return {whole, std::hypot(ratio(doubt, whole.mean), lead.doubt * ratio(gained, whole.mean))};
}

Answer extrapolate(Trials& trials, const TrialPlan& plan) {
  const Extent extent = repeatsOf(plan.call, trials.cluster);
  if (trials.precision.tolerance == 0 || timesLonger(extent) <= kFirstThree)
    return withFewerIterations(trials, plan);
  const auto sparse = plan.call.empty() ? std::nullopt : plan.call.front().sparseRing();
  std::optional<Answer> answer = plan.call.empty() ? withShorterFlows(trials, plan, extent)
                                 : sparse          ? roundASparseRing(trials, plan, extent, *sparse)
                                                   : Extrapolation(trials, plan, extent).answer();
  return answer ? std::move(*answer) : withFewerIterations(trials, plan);
}

Answer withFewerIterations(Trials& trials, const TrialPlan& plan) {
  const Trial trial = trials.run(plan, {trials.iterations});
  const std::optional<Point>& point = trial.result.jobs.front().point;
  if (trial.result.observed.failure || !point || trial.seen() < 1) return {trial.result};
  if (point->time) return {trial.result, trial.spread()};
  const Estimate estimate = trial.meanOver(trials.iterations);
  SimulationResult result = trial.continued(trials.iterations - trial.seen());
  result.jobs.front().point.value().slowest_rank = estimate.period.last;
  setTime(result, estimate.period.mean, estimate.error());
  result.shortcuts.skipped_iterations = trials.iterations - trial.seen();
  return {result, trial.spread()};
}

}  // namespace fabsim

#include "models/workload/step_times.hpp"

#include <algorithm>
#include "models/workload/step_timeline.hpp"

namespace fabsim {
namespace {

class RecordedPacing final : public Pacing {
 public:
  RecordedPacing(const TrainingStep& step, const StepRecord& record, std::size_t kinds)
      : step_(step), record_(record), kinds_(kinds), turns_(step.communicators.size()) {}

  Pace paceOf(int communicator, std::span<const int> /*running*/, Time /*now*/) override {
    return {takesTime(communicator) ? record_.call_times[communicator][turns_[communicator]] : Time()};
  }
  void onEnd(int communicator, Time /*now*/) override { ++turns_[communicator]; }
  int channelsOf(int communicator, int call) const override {
    return takesTime(communicator) ? record_.choices[communicator][call].channels : 0;
  }

 private:
  bool takesTime(int communicator) const {
    return step_.communicators[communicator].kind < static_cast<int>(kinds_);
  }

  const TrainingStep& step_;
  const StepRecord& record_;
  std::size_t kinds_;
  std::vector<std::size_t> turns_;
};

std::optional<Timeline> playAsRecorded(const TrainingStep& step, const StepRecord& record,
                                       std::size_t kinds) {
  RecordedPacing pacing(step, record, kinds);
  return playSteps(std::array{PlayedStep{&step}}, pacing);
}

// Streams that compute at once count once.
Time meanComputing(const TrainingStep& step, const StepRecord& instant) {
  double sum = 0, ranks = 0;
  for (std::size_t i = 0; i < step.roles.size(); ++i) {
    const Role& role = step.roles[i];
    std::vector<Span> spans;
    for (std::size_t task = 0; task < role.tasks.size(); ++task) {
      if (role.tasks[task].computes()) spans.push_back(instant.spans[i][task]);
    }
    std::ranges::sort(spans, {}, &Span::start);
    Time busy, reached;
    for (const Span& span : spans) {
      busy += std::max(span.end - std::max(span.start, reached), Time());
      reached = std::max(reached, span.end);
    }
    double slowdowns = 0, slowest = 0;
    for (const int rank : role.ranks) {
      slowdowns += step.slowdownOf(rank);
      slowest = std::max(slowest, step.slowdownOf(rank));
    }
    sum += static_cast<double>(busy.count()) * slowdowns / slowest;
    ranks += static_cast<double>(role.ranks.size());
  }
  return Time(roundToNearest(sum / ranks));
}

}  // namespace

StepRecord replayStep(const TrainingStep& step, const StepRecord& record, std::size_t kinds) {
  StepRecord replayed = playAsRecorded(step, record, kinds).value().record;
  replayed.choices = record.choices;
  return replayed;
}

bool canFinish(const TrainingStep& step) { return playAsRecorded(step, {}, 0).has_value(); }

StepTimes splitStep(const TrainingStep& step, const StepRecord& record) {
  const StepRecord instant = replayStep(step, record, 0);
  StepTimes times;
  times.time = record.end;
  times.compute = meanComputing(step, instant);
  times.bubble = std::max(std::min(instant.end, record.end) - times.compute, Time());
  std::vector<Time> ends{instant.end};
  for (std::size_t kind = 0; kind < step.kinds.size(); ++kind) {
    const bool used = std::ranges::any_of(
        step.communicators, [&](const ProcessGroups& each) { return each.kind == static_cast<int>(kind); });
    ends.push_back(used ? std::max(replayStep(step, record, kind + 1).end, ends.back()) : ends.back());
  }
  // A replay has one rank for each role, so it need not end just when a run of all did.
  const Time exposed = record.end - times.compute - times.bubble, replayed = ends.back() - ends.front();
  for (std::size_t kind = 0; kind < step.kinds.size(); ++kind) {
    times.exposed.emplace_back(
        step.kinds[kind],
        replayed > Time() ? scaledBy(exposed, ratio(ends[kind + 1] - ends[kind], replayed)) : Time());
  }
  if (record.end == Time()) return times;
  if (step.tokens) times.tokens_per_second = *step.tokens / toMicroseconds(record.end) * 1e6;
  if (step.at_peak) times.mfu = ratio(*step.at_peak, record.end);
  return times;
}

}  // namespace fabsim

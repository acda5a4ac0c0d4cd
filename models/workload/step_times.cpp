#include "models/workload/step_times.hpp"

#include <algorithm>

#include "models/workload/step_timeline.hpp"

namespace fabsim {
namespace {

using Timed = std::vector<bool>;  // by communicator: whether its calls take any time

class RecordedPacing final : public Pacing {
 public:
  RecordedPacing(const StepRecord& record, const Timed& timed)
      : record_(record), timed_(timed), turns_(timed.size()) {}

  Pace paceOf(int communicator, std::span<const int> /*running*/, Time /*now*/) override {
    return {timed_[communicator] ? record_.call_times[communicator][turns_[communicator]] : Time()};
  }
  void onEnd(int communicator, Time /*now*/) override { ++turns_[communicator]; }
  int channelsOf(int communicator, int call) const override {
    return timed_[communicator] ? record_.choices[communicator][call].channels : 0;
  }

 private:
  const StepRecord& record_;
  const Timed& timed_;
  std::vector<std::size_t> turns_;
};

std::optional<Timeline> playAsRecorded(const TrainingStep& step, const StepRecord& record,
                                       const Timed& timed) {
  RecordedPacing pacing(record, timed);
  return playSteps(std::array{PlayedStep{&step}}, pacing);
}

// The time in which a role computes, or is in a call of the first so many kinds that all its ranks have
// launched.
Time busyTime(const TrainingStep& step, const StepRecord& record, std::size_t role, int kinds) {
  std::vector<Span> spans;
  std::vector<std::size_t> turns(step.communicators.size());
  for (std::size_t i = 0; i < record.spans[role].size(); ++i) {
    const StepTask& task = step.roles[role].tasks[i];
    const Span span = record.spans[role][i];
    if (task.computes()) {
      spans.push_back(span);
    } else if (step.communicators[task.communicator].kind < kinds) {
      spans.push_back(
          {span.end - record.call_times[task.communicator][turns[task.communicator]++], span.end});
    }
  }
  std::ranges::sort(spans, {}, &Span::start);
  Time busy, reached;
  for (const Span& span : spans) {
    busy += std::max(span.end - std::max(span.start, reached), Time());
    reached = std::max(reached, span.end);
  }
  return busy;
}

// The mean over ranks of what `busyTime` gives. If `own_speed`, each rank computes at its own, not at its
// role's.
Time meanBusyTime(const TrainingStep& step, const StepRecord& record, int kinds, bool own_speed = false) {
  double sum = 0, ranks = 0;
  for (std::size_t role = 0; role < step.roles.size(); ++role) {
    double slowdowns = 0, slowest = 0;
    for (const int rank : step.roles[role].ranks) {
      slowdowns += own_speed ? step.slowdownOf(rank) : 1;
      slowest = std::max(slowest, own_speed ? step.slowdownOf(rank) : 1);
    }
    sum += static_cast<double>(busyTime(step, record, role, kinds).count()) * slowdowns / slowest;
    ranks += static_cast<double>(step.roles[role].ranks.size());
  }
  return Time(roundToNearest(sum / ranks));
}

}  // namespace

StepRecord replayStep(const TrainingStep& step, const StepRecord& record, std::size_t kinds) {
  Timed timed;
  for (const ProcessGroups& each : step.communicators) timed.push_back(each.kind < static_cast<int>(kinds));
  StepRecord replayed = playAsRecorded(step, record, timed).value().record;
  replayed.choices = record.choices;
  return replayed;
}

bool canFinish(const TrainingStep& step) {
  return playAsRecorded(step, {}, Timed(step.communicators.size())).has_value();
}

StepTimes splitStep(const TrainingStep& step, std::span<const nccl::Communicator> communicators,
                    const StepRecord& record) {
  StepTimes times;
  times.time = record.end;
  for (const std::string& kind : step.kinds) times.exposed.emplace_back(kind, Time());
  if (record.end == Time()) return times;
  if (step.tokens) times.tokens_per_second = *step.tokens / toMicroseconds(record.end) * 1e6;
  if (step.at_peak) times.mfu = ratio(*step.at_peak, record.end);

  Timed timed(communicators.size());
  const auto replay = [&] { return playAsRecorded(step, record, timed).value().record; };
  // Whether a kind has any such communicators, whose calls take time from now on.
  const auto add = [&](int kind, bool only_in_hosts) {
    const Timed before = timed;
    for (std::size_t i = 0; i < timed.size(); ++i) {
      const auto isInHost = [](const nccl::Group& group) { return group.agreement.hosts == 1; };
      if (step.communicators[i].kind == kind &&
          (!only_in_hosts || std::ranges::all_of(communicators[i].groups, isInHost)))
        timed[i] = true;
    }
    return timed != before;
  };
  StepRecord played = replay();
  times.compute = meanBusyTime(step, played, 0, /*own_speed=*/true);
  Time busy = meanBusyTime(step, played, 0);
  for (int kind = 0; kind < std::ssize(step.kinds); ++kind) {
    if (!add(kind, true)) continue;
    played = replay();
    const Time before = std::exchange(busy, std::max(busy, meanBusyTime(step, played, kind + 1)));
    times.exposed[kind].second = busy - before;
  }
  Time end = played.end;
  times.bubble = end - times.compute;
  for (int kind = 0; kind < std::ssize(step.kinds); ++kind) {
    times.bubble -= times.exposed[kind].second;
    if (!add(kind, false)) continue;
    const Time earlier = std::exchange(end, std::max(end, replay().end));
    times.exposed[kind].second += end - earlier;
  }
  // A replay has one rank for each role, so it need not end just when a run of all did.
  times.bubble = std::max(times.bubble, Time());
  Time waiting = times.bubble;
  for (const auto& [kind, time] : times.exposed) waiting += time;
  const double scale = waiting > Time() ? std::max(ratio(record.end - times.compute, waiting), 0.0) : 0;
  times.bubble = scaledBy(times.bubble, scale);
  for (auto& [kind, time] : times.exposed) time = scaledBy(time, scale);
  return times;
}

}  // namespace fabsim

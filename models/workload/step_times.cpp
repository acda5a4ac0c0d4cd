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

// Computing and the calls inside hosts, as means over ranks. What kernels cost the computing beside them goes
// to the first kind that has any.
void addTimeInHosts(StepTimes& times, const TrainingStep& step, const StepRecord& instant,
                    const StepRecord& in_hosts, const Timed& timed) {
  double ranks = 0;
  for (const Role& role : step.roles) ranks += static_cast<double>(role.ranks.size());
  for (std::size_t role = 0; role < step.roles.size(); ++role) {
    double slowdowns = 0, slowest = 0;
    for (const int rank : step.roles[role].ranks) {
      slowdowns += step.slowdownOf(rank);
      slowest = std::max(slowest, step.slowdownOf(rank));
    }
    Time busy = busyTime(step, instant, role, 0);
    times.compute += scaledBy(busy, slowdowns / slowest / ranks);
    std::set<int> kinds;
    for (const StepTask& task : step.roles[role].tasks) {
      if (!task.computes() && timed[task.communicator])
        kinds.insert(step.communicators[task.communicator].kind);
    }
    for (const int kind : kinds) {
      const Time before = std::exchange(busy, std::max(busy, busyTime(step, in_hosts, role, kind + 1)));
      times.exposed[kind].second +=
          scaledBy(busy - before, static_cast<double>(step.roles[role].ranks.size()) / ranks);
    }
  }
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
  const StepRecord instant = replay();
  for (std::size_t i = 0; i < timed.size(); ++i)
    timed[i] = std::ranges::all_of(communicators[i].groups,
                                   [](const nccl::Group& group) { return group.agreement.hosts == 1; });
  const StepRecord in_hosts = replay();
  addTimeInHosts(times, step, instant, in_hosts, timed);
  times.bubble = in_hosts.end - times.compute;
  for (const auto& [kind, time] : times.exposed) times.bubble -= time;

  Time end = in_hosts.end;
  for (std::size_t kind = 0; kind < step.kinds.size(); ++kind) {
    const Timed before = timed;
    for (std::size_t i = 0; i < timed.size(); ++i)
      timed[i] = timed[i] || step.communicators[i].kind == static_cast<int>(kind);
    if (timed == before) continue;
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

#include "models/workload/step_timeline.hpp"

#include <algorithm>
#include <queue>
#include "models/workload/step_streams.hpp"

namespace fabsim {
namespace {

class StepPlayer {
 public:
  StepPlayer(std::span<const PlayedStep> steps, Pacing& pacing) : steps_(steps), pacing_(pacing) {
    for (std::size_t job = 0; job < steps.size(); ++job) {
      const int first = static_cast<int>(calls_.size());
      calls_.resize(first + steps[job].step->communicators.size());
      for (const Role& role : steps[job].step->roles) addRole(job, role, first);
    }
    running_.assign(calls_.size(), Pacing::kIdle);
    work_.resize(calls_.size() + streams_.size());
  }

  std::optional<Timeline> play() {
    for (int role = 0; role < std::ssize(roles_); ++role)
      roles_[role].job == 0 ? beginRound(role) : events_.push({steps_[roles_[role].job].start, ~role, 0});
    Time change = pacing_.nextChange(Time());
    // Other jobs go on for ever, so the first is stuck once it has nothing under way.
    while (unfinished_ > 0 && under_way_ > 0) {
      const Event event = events_.top();
      now_ = std::min(event.time, change);
      if (change <= event.time) {
        change = pacing_.nextChange(now_);
        for (int call = 0; call < std::ssize(calls_); ++call) pace(call);
        continue;
      }
      events_.pop();
      if (event.work < 0) {
        beginRound(~event.work);
      } else if (event.version == work_[event.work].version) {
        event.work < std::ssize(calls_) ? onCallEvent(event.work)
                                        : finishTask(event.work - static_cast<int>(calls_.size()));
      }
    }
    return unfinished_ > 0 ? std::nullopt : std::optional(timeline());
  }

 private:
  // A call or some computing, whose pace may change on the way.
  struct Work {
    double left = 1;  // as a share, at `since`
    Time since;
    std::optional<Time> whole;  // absent while it stands still
    std::uint32_t version = 0;
  };

  struct Event {
    Time time;
    int work = 0;  // calls come first and then streams; the complement of a role starts it
    std::uint32_t version = 0;

    bool operator<(const Event& other) const {
      return std::pair(time, work) > std::pair(other.time, other.work);
    }
  };

  struct Stream {
    int role = 0;
    int communicator = StepTask::kComputes;
    std::vector<int> tasks;
    std::size_t next = 0;
    bool busy = false;
  };

  struct PlayedRole {
    std::size_t job = 0;
    const Role* role = nullptr;
    double slowdown = 0;
    std::vector<int> streams{};
    std::vector<Span> spans{};
    std::vector<bool> finished{};
    std::size_t left = 0;
    int channels = 0;  // of the kernels that it has launched
    std::int64_t rounds = 0;
    Time last_round{};
  };

  struct Calls {
    std::vector<int> streams;  // one of each role
    std::size_t launched = 0;
    bool stalled = false;
    Time began;
    std::optional<Time> sender_launched;  // of a send whose receiver has not
    std::vector<Time> times;
  };

  void addRole(std::size_t job, const Role& role, int first_communicator) {
    const TrainingStep& step = *steps_[job].step;
    if (role.tasks.empty()) return;
    PlayedRole& played = roles_.emplace_back(PlayedRole{job, &role});
    for (const int rank : role.ranks) played.slowdown = std::max(played.slowdown, step.slowdownOf(rank));
    played.spans.resize(role.tasks.size());
    unfinished_ += job == 0 ? 1 : 0;
    const RoleStreams streams(step, role);
    for (int stream = 0; stream < streams.count(); ++stream) {
      if (streams.tasksOn(stream).empty()) continue;
      const bool calls = stream < std::ssize(step.communicators);
      played.streams.push_back(static_cast<int>(streams_.size()));
      if (calls) calls_[first_communicator + stream].streams.push_back(played.streams.back());
      streams_.push_back({static_cast<int>(roles_.size()) - 1,
                          calls ? first_communicator + stream : StepTask::kComputes,
                          streams.tasksOn(stream)});
    }
  }

  const StepTask& taskOf(const Stream& stream) const {
    return roles_[stream.role].role->tasks[stream.tasks[stream.next]];
  }
  bool isMeasured(const Stream& stream) const { return roles_[stream.role].job == 0; }

  void setPace(int index, std::optional<Time> whole) {
    Work& work = work_[index];
    if (whole && whole == work.whole) return;
    if (work.whole && now_ > work.since)
      work.left = std::max(work.left - ratio(now_ - work.since, *work.whole), 0.0);
    work = {work.left, now_, whole, work.version + 1};
    if (whole) events_.push({now_ + scaledBy(*whole, work.left), index, work.version});
  }

  void restart(int index) { work_[index] = {1, now_, std::nullopt, work_[index].version + 1}; }

  void beginRound(int index) {
    PlayedRole& role = roles_[index];
    role.finished.assign(role.spans.size(), false);
    role.left = role.spans.size();
    for (const int stream : role.streams) streams_[stream].next = 0;
    startReadyTasks(role);
  }

  void startReadyTasks(PlayedRole& role) {
    for (const int index : role.streams) {
      Stream& stream = streams_[index];
      if (stream.busy || stream.next == stream.tasks.size()) continue;
      const StepTask& task = taskOf(stream);
      if (!std::ranges::all_of(task.after, [&](int earlier) { return role.finished[earlier]; })) continue;
      stream.busy = true;
      role.spans[stream.tasks[stream.next]].start = now_;
      if (task.computes()) {
        under_way_ += isMeasured(stream) ? 1 : 0;
        restart(static_cast<int>(calls_.size()) + index);
      } else {
        role.channels += pacing_.channelsOf(stream.communicator, task.call);
        Calls& calls = calls_[stream.communicator];
        if (++calls.launched == calls.streams.size()) {
          beginCall(stream, task.call);
        } else if (isSender(role, task)) {
          calls.sender_launched = now_;
        }
      }
    }
    const double speed =
        std::max(1 - steps_[role.job].step->channel_share * role.channels, kLeastComputeSpeed);
    for (const int index : role.streams) {
      const Stream& stream = streams_[index];
      if (stream.busy && stream.communicator == StepTask::kComputes)
        setPace(static_cast<int>(calls_.size()) + index,
                scaledBy(taskOf(stream).compute, role.slowdown / speed));
    }
  }

  bool isSender(const PlayedRole& role, const StepTask& task) const {
    const ProcessGroups& communicator = steps_[role.job].step->communicators[task.communicator];
    const std::set<std::pair<int, int>>& sends = communicator.calls[task.call].sends;
    return sends.size() == 1 &&
           std::ranges::count(role.role->ranks, communicator.groups.front()[sends.begin()->first]) > 0;
  }

  void beginCall(const Stream& stream, int call) {
    under_way_ += isMeasured(stream) ? 1 : 0;
    calls_[stream.communicator].began = now_;
    running_[stream.communicator] = call;
    restart(stream.communicator);
    pace(stream.communicator);
    const std::optional<Time> sending_since =
        std::exchange(calls_[stream.communicator].sender_launched, std::nullopt);
    if (Work& work = work_[stream.communicator]; sending_since && work.whole > Time()) {
      const Time whole = std::exchange(work.whole, std::nullopt).value();
      work.left -=
          std::min(pacing_.headStartOf(stream.communicator, call), ratio(now_ - *sending_since, whole));
      setPace(stream.communicator, whole);
    }
    for (const int neighbour : pacing_.neighboursOf(stream.communicator)) pace(neighbour);
  }

  void pace(int communicator) {
    if (running_[communicator] == Pacing::kIdle || calls_[communicator].stalled) return;
    const auto [whole, stall] = pacing_.paceOf(communicator, running_, now_);
    calls_[communicator].stalled = stall > Time();
    setPace(communicator, stall > Time() ? std::nullopt : std::optional(whole));
    if (stall > Time()) events_.push({now_ + stall, communicator, work_[communicator].version});
  }

  void onCallEvent(int communicator) {
    Calls& calls = calls_[communicator];
    if (std::exchange(calls.stalled, false)) return pace(communicator);
    const int call = std::exchange(running_[communicator], Pacing::kIdle);
    pacing_.onEnd(communicator, now_);
    calls.launched = 0;
    if (isMeasured(streams_[calls.streams.front()])) {
      calls.times.push_back(now_ - calls.began);
      --under_way_;
    }
    for (const int neighbour : pacing_.neighboursOf(communicator)) pace(neighbour);
    for (const int stream : calls.streams) {
      roles_[streams_[stream].role].channels -= pacing_.channelsOf(communicator, call);
      finishTask(stream);
    }
  }

  void finishTask(int index) {
    Stream& stream = streams_[index];
    PlayedRole& role = roles_[stream.role];
    if (stream.communicator == StepTask::kComputes && role.job == 0) --under_way_;
    const int task = stream.tasks[stream.next++];
    stream.busy = false;
    role.spans[task].end = now_;
    role.finished[task] = true;
    if (--role.left > 0) return startReadyTasks(role);
    ++role.rounds;
    // A round that takes no time would never let the clock move.
    const bool took_time = std::exchange(role.last_round, now_) < now_;
    if (role.job == 0) {
      --unfinished_;
    } else if (took_time) {
      beginRound(stream.role);
    }
  }

  Timeline timeline() {
    Timeline result;
    result.record.end = now_;
    result.rounds.resize(steps_.size());
    result.periods.resize(steps_.size());
    const TrainingStep& first = *steps_.front().step;
    result.record.spans.resize(first.roles.size());
    for (PlayedRole& role : roles_) {
      if (role.job == 0) result.record.spans[role.role - first.roles.data()] = std::move(role.spans);
      if (role.rounds == 0) continue;
      const Time period = (role.last_round - steps_[role.job].start) / role.rounds;
      result.periods[role.job] = std::max(result.periods[role.job].value_or(period), period);
      result.rounds[role.job] = role.rounds;
    }
    for (std::size_t i = 0; i < first.communicators.size(); ++i)
      result.record.call_times.push_back(std::move(calls_[i].times));
    return result;
  }

  std::span<const PlayedStep> steps_;
  Pacing& pacing_;
  std::vector<PlayedRole> roles_;
  std::vector<Stream> streams_;
  std::vector<Calls> calls_;  // by communicator, as is the next
  std::vector<int> running_;
  std::vector<Work> work_;
  std::priority_queue<Event> events_;
  Time now_;
  int unfinished_ = 0, under_way_ = 0;  // of the first step: its roles, and its calls and computing
};

}  // namespace

std::optional<Timeline> playSteps(std::span<const PlayedStep> steps, Pacing& pacing) {
  return StepPlayer(steps, pacing).play();
}

}  // namespace fabsim

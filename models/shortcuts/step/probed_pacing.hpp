#pragma once

#include <map>
#include "models/shortcuts/step/call_timer.hpp"
#include "models/workload/step_timeline.hpp"

namespace fabsim {

// Gives each call the time that probes found for it amid the traffic of the moment. Calls that are alike amid
// traffic that is alike share their probes, whatever their layer, microbatch or stage.
class ProbedPacing final : public Pacing {
 public:
  // A kind of call alone, or amid certain others; or one stall of it.
  struct Situation {
    std::vector<RunningCall> calls;  // the one that is timed, and its neighbours, where they first met
    Time first_seen;
    std::optional<CallTiming> timing{};  // amid others, absent until it is worth probing
    Situation* alone = nullptr;          // null if this is that

    Time spent{};           // in the last play
    double calls_made = 0;  // in that time

    // By what share the time may be longer, of which better probes would rule out `reducible`.
    double doubt(const Footprints& footprints) const;
    double reducible() const;
  };

  ProbedPacing(std::span<const Source> sources, const Footprints& footprints,
               const Disturbances& disturbances, CallTimer& timer,
               std::vector<std::vector<CallChoice>> choices);

  // Before each play. If `slowest`, every call takes as long as it may.
  void restart(bool slowest);

  // Probes the situations that leave most in doubt, until half of all doubt is dealt with or the timer has
  // spent so many events. False if there was none.
  bool improve(std::uint64_t most_events);

  const std::map<std::size_t, Situation>& situations() const { return situations_; }

  Pace paceOf(int communicator, std::span<const int> running, Time now) override;
  void onEnd(int communicator, Time now) override;
  int channelsOf(int communicator, int call) const override { return choices_[communicator][call].channels; }
  double headStartOf(int communicator, int call) const override {
    return kinds_[communicator][call].head_start;
  }
  std::span<const int> neighboursOf(int communicator) const override {
    return footprints_[communicator].neighbours;
  }
  Time nextChange(Time after) const override { return disturbances_.nextChange(after).value_or(kNoChange); }

 private:
  // Calls of nearly one size are alike, and take time in proportion to it.
  struct Kind {
    std::size_t signature = 0;
    double bytes = 0;  // at the busiest rank
    double head_start = 0;
  };

  struct Current {
    Situation* situation = nullptr;
    Time since, whole;
    std::optional<Time> began;
  };

  std::size_t signatureOf(RunningCall call, Time now) const;
  std::pair<const std::size_t, Situation>& situationOf(RunningCall call, std::span<const int> running,
                                                       Time now);
  Time stallOf(const Situation& situation, std::size_t signature, Time began, Time now);
  void charge(const Current& current, Time now) const;

  const Footprints& footprints_;
  const Disturbances& disturbances_;
  CallTimer& timer_;
  std::vector<std::vector<CallChoice>> choices_;  // by source and call, as is the next
  std::vector<std::vector<Kind>> kinds_;
  std::map<std::size_t, Situation> situations_;  // by signature, as is the next
  std::set<std::size_t> never_stalled_;
  std::vector<Current> current_;  // by source
  bool slowest_ = false;
};

}  // namespace fabsim

#pragma once

#include "models/shortcuts/bursts.hpp"
#include "models/shortcuts/trial.hpp"
#include "models/simulation/simulator.hpp"

namespace fabsim {

// What a trial is to tell.
struct Question {
  enum class Of {
    Present,  // the pace of the iterations, whatever is to drift or change
    Whole,    // their mean
    Endless,  // that, and the mean of more
  };
  std::int64_t iterations = 0;
  Of of = Of::Whole;
};

// Ends a simulation once its iterations tell the mean of all, however noisy they are, and as soon as it meets
// what its bursts are too large for.
class SteadyState final : public Monitor {
 public:
  struct Settings {
    Question question;
    double tolerance = 0;      // zero: it skips none
    std::uint64_t budget = 0;  // events, after which a larger error will do
    bool counts_ports = false;
    std::optional<BurstLimits> bursts{};
    bool exact = false;  // it has no other shortcut, and may run to its end
  };

  SteadyState(const Scenario& scenario, const Settings& settings)
      : scenario_(scenario), settings_(settings), bursts_(settings.bursts) {}

  bool stops(SimulationState& state) override;
  Trial trialOf(SimulationResult result);

 private:
  struct Snapshot {
    Counts counts;
    double slowness = 0;  // of congestion control: the sum of its rates' inverses
  };

  void recordIteration(SimulationState& state, const PeriodEstimator& periods);
  bool hasSeenEnough(std::uint64_t events) const;

  const Scenario& scenario_;
  Settings settings_;
  BurstWatch bursts_;
  Trial trial_;
  bool enough_ = false, neighbours_seen_ = false;
  std::vector<Snapshot> snapshots_;  // at the end of each iteration
  int undisturbed_from_ = 0;         // the iteration in which the traffic or the fabric last changed
  Time next_change_;
  double slowness_at_start_ = 0;
};

}  // namespace fabsim

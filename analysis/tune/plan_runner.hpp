#pragma once

#include "analysis/tune/tune.hpp"

namespace fabsim::tune {

// How closely a plan is simulated.
struct Precision {
  Fidelity fidelity = Fidelity::Auto;
  bool every_iteration = false;  // that the job asks for, rather than a few
};

// The seeds that each knob is first tried on.
Seeds screeningSeeds(const Safety& safety);

// Runs plans as variants of the baseline, and says what is left of the request's budget.
class PlanRunner {
 public:
  PlanRunner(const FixedScenario& baseline, const Safety& safety, const Request& request,
             const RunOptions& options);

  Precision screening() const { return {fidelity_, false}; }
  std::optional<int> fewerIterations(Precision precision) const;
  Settings settingsOf(const Plan& plan, Precision precision) const;

  // Throws RunInterrupted once RunOptions::interrupt is set.
  std::vector<whatif::Sample> sample(const std::vector<Plan>& plans, const Seeds& seeds, Precision precision);

  whatif::Sample screen(const Plan& plan) {
    return sample({plan}, screeningSeeds(safety_), screening()).front();
  }

  // Of one run, estimated from one that screened it.
  double secondsOf(const Plan& plan, const whatif::Sample& screened, Precision precision) const;

  // Says what is being done, how much of the budget is spent, and the best plan so far.
  void showProgress(const std::string& doing, const Plan& best) const;

  double spent() const { return sampler_.evaluator().secondsSpent(); }
  double left() const { return request_.budget_seconds - spent(); }
  int runs() const { return sampler_.evaluator().runs(); }

 private:
  const FixedScenario& baseline_;
  const Safety& safety_;
  const Request& request_;
  Fidelity fidelity_;
  int iterations_ = 1;
  whatif::SeedSampler sampler_;
};

// Of one of its runs.
double secondsOf(const whatif::Sample& sample);

// A change must shorten the time by so much to be worth typing.
inline constexpr double kLeastGain = 0.01;

inline constexpr int kSearchSeeds = 5;

struct Found {
  Plan plan;
  std::vector<Rejection> rejected;
  std::vector<std::string> untried;
};

// Turns one knob at a time from `start`, and keeps what gains. It leaves enough budget to weigh and confirm
// that. `found` is up to date when the runner throws.
void search(const Safety& safety, PlanRunner& runner, Safety::Examined start, Found& found);

bool losesPackets(const whatif::Sample& sample);

}  // namespace fabsim::tune

#pragma once

#include "analysis/tune/tune.hpp"

namespace fabsim::tune {

// How closely a plan is simulated. The first two take only a few of the sizes, spread over their range.
enum class Precision {
  Screening,  // a few iterations, and `fast` in place of `auto`
  Weighing,   // as `fabsim run` would
  AllSizes,   // screened
  Answer,     // all sizes, as `fabsim run` would
};

// The seeds that each knob is first tried on.
Seeds screeningSeeds(const Safety& safety);

// Runs plans as variants of the baseline, and says what is left of the request's budget.
class PlanRunner {
 public:
  PlanRunner(const FixedScenario& baseline, const Safety& safety, const Request& request,
             const RunOptions& options);

  Settings settingsOf(const Plan& plan, Precision precision) const;

  // Throws RunInterrupted once RunOptions::interrupt is set.
  std::vector<whatif::Sample> sample(const std::vector<Plan>& plans, const Seeds& seeds, Precision precision);

  whatif::Sample screen(const Plan& plan) {
    return sample({plan}, screeningSeeds(safety_), Precision::Screening).front();
  }

  // How many sizes there are for each that is screened.
  double sizesPerScreened() const;
  const std::vector<Bytes>& fewSizes() const { return few_sizes_; }  // empty if all are screened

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
  bool has_iterations_to_spare_ = false;
  std::size_t sizes_ = 1;
  std::vector<Bytes> few_sizes_;
  whatif::SeedSampler sampler_;
};

// Of one of its runs.
double secondsOf(const whatif::Sample& sample);

// A change must shorten the time by this share to be worth typing. Most of a step is beyond any setting.
double leastGainOf(const Scenario& scenario);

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

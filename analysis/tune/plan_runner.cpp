#include "analysis/tune/plan_runner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "models/workload/effort.hpp"

namespace fabsim::tune {
namespace {

constexpr int kFewIterations = 2;
constexpr std::size_t kFewSizes = 6;

bool isScreened(Precision precision) {
  return precision == Precision::Screening || precision == Precision::AllSizes;
}

// At even steps down from the largest. Empty if all are few enough.
std::vector<Bytes> fewOf(std::vector<Bytes> sizes) {
  if (sizes.size() <= kFewSizes) return {};
  std::ranges::sort(sizes);
  const std::size_t step = (sizes.size() + kFewSizes - 1) / kFewSizes;
  std::vector<Bytes> few;
  for (std::size_t i = (sizes.size() - 1) % step; i < sizes.size(); i += step) few.push_back(sizes[i]);
  return few;
}

}  // namespace

double leastGainOf(const Scenario& scenario) {
  return std::holds_alternative<StepJob>(scenario.jobs.front().work) ? 0.002 : 0.01;
}

double secondsOf(const whatif::Sample& sample) {
  double events = 0;
  for (const auto& trial : sample.trials) events += static_cast<double>(trial->events);
  return secondsOfEvents(events / static_cast<double>(sample.trials.size()));
}

PlanRunner::PlanRunner(const FixedScenario& baseline, const Safety& safety, const Request& request,
                       const RunOptions& options)
    : baseline_(baseline),
      safety_(safety),
      request_(request),
      fidelity_(options.fidelity),
      sampler_(options) {
  const Scenario& scenario = safety.original().variant.scenario;
  if (const auto* job = std::get_if<CollectiveJob>(&scenario.jobs.front().work)) {
    // Background jobs and faults keep their own clock, which fewer iterations may never reach.
    has_iterations_to_spare_ =
        scenario.jobs.size() == 1 && scenario.faults.empty() && job->iterations > kFewIterations;
  } else if (!request.sizes.empty()) {
    throw InputError(ncclJobOf(scenario.jobs.front()) != nullptr
                         ? "--sizes: the first job is a training step, whose calls have their own sizes"
                         : "--sizes: the first job is flows, which have their own sizes");
  }
  try {
    const Variant whole = baseline.with(settingsOf({}, Precision::Answer));
    if (const auto* job = std::get_if<CollectiveJob>(&whole.scenario.jobs.front().work)) {
      sizes_ = job->sizes.size();
      few_sizes_ = fewOf(job->sizes);
    }
  } catch (const InputError& error) {
    const std::string message = error.what();
    throw InputError("--sizes" + message.substr(std::min(message.find(": "), message.size())));
  }
}

double PlanRunner::sizesPerScreened() const {
  return few_sizes_.empty() ? 1 : static_cast<double>(sizes_) / static_cast<double>(few_sizes_.size());
}

Settings PlanRunner::settingsOf(const Plan& plan, Precision precision) const {
  Settings settings = safety_.settingsOf(plan);
  std::string sizes = request_.sizes;
  if (!few_sizes_.empty() && (precision == Precision::Screening || precision == Precision::Weighing)) {
    sizes.clear();
    for (const Bytes size : few_sizes_) sizes += (sizes.empty() ? "" : ",") + std::to_string(size.count());
  }
  if (!sizes.empty()) settings.push_back("jobs.0.sizes=[" + sizes + "]");
  if (isScreened(precision) && has_iterations_to_spare_)
    settings.push_back("jobs.0.iterations=" + std::to_string(kFewIterations));
  return settings;
}

std::vector<whatif::Sample> PlanRunner::sample(const std::vector<Plan>& plans, const Seeds& seeds,
                                               Precision precision) {
  std::vector<whatif::Subject> subjects;
  subjects.reserve(plans.size());
  for (const Plan& plan : plans) subjects.push_back({&baseline_, settingsOf(plan, precision)});
  const Fidelity fidelity = isScreened(precision) && fidelity_ == Fidelity::Auto ? Fidelity::Fast : fidelity_;
  std::vector<whatif::Sample> samples = sampler_.sample(subjects, seeds, fidelity);
  sampler_.evaluator().throwIfInterrupted();
  return samples;
}

void PlanRunner::showProgress(const std::string& doing, const Plan& best) const {
  if (!request_.on_progress) return;
  std::string status =
      fmt::format("{}, {:.0f} of the budget's {:g} s spent", doing, spent(), request_.budget_seconds);
  for (const Change& change : best)
    status += (&change == &best.front() ? "; best so far: " : ", ") +
              (change.settings.empty() ? change.knob : change.settings.front());
  request_.on_progress(status);
}

}  // namespace fabsim::tune

#include "analysis/tune/plan_runner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "models/shortcuts/cost.hpp"

namespace fabsim::tune {
namespace {

constexpr int kFewIterations = 2;

double secondsOfAllSizes(const Scenario& scenario) {
  const Cluster cluster(scenario);
  double seconds = 0;
  for (const Bytes size : std::get<CollectiveJob>(scenario.jobs.front().work).sizes)
    seconds += secondsOfPackets(cluster, size);
  return seconds;
}

}  // namespace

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
    if (scenario.jobs.size() == 1 && scenario.faults.empty()) iterations_ = job->iterations;
  } else if (!request.sizes.empty()) {
    throw InputError("--sizes: the first job is flows, which have their own sizes");
  }
  try {
    baseline.with(settingsOf({}, screening()));
  } catch (const InputError& error) {
    const std::string message = error.what();
    throw InputError("--sizes" + message.substr(std::min(message.find(": "), message.size())));
  }
}

std::optional<int> PlanRunner::fewerIterations(Precision precision) const {
  return !precision.every_iteration && iterations_ > kFewIterations ? std::optional(kFewIterations)
                                                                    : std::nullopt;
}

Settings PlanRunner::settingsOf(const Plan& plan, Precision precision) const {
  Settings settings = safety_.settingsOf(plan);
  if (!request_.sizes.empty()) settings.push_back("jobs.0.sizes=[" + request_.sizes + "]");
  if (const auto few = fewerIterations(precision))
    settings.push_back("jobs.0.iterations=" + std::to_string(*few));
  return settings;
}

std::vector<whatif::Sample> PlanRunner::sample(const std::vector<Plan>& plans, const Seeds& seeds,
                                               Precision precision) {
  std::vector<whatif::Subject> subjects;
  subjects.reserve(plans.size());
  for (const Plan& plan : plans) subjects.push_back({&baseline_, settingsOf(plan, precision)});
  std::vector<whatif::Sample> samples = sampler_.sample(subjects, seeds, precision.fidelity);
  sampler_.evaluator().throwIfInterrupted();
  return samples;
}

double PlanRunner::secondsOf(const Plan& plan, const whatif::Sample& screened, Precision precision) const {
  double seconds = tune::secondsOf(screened);
  const std::vector<whatif::Reading>& readings = screened.first().readings;
  const auto took_shortcut = [](const whatif::Reading& reading) { return reading.shortcuts.any(); };
  if (precision.fidelity != fidelity_ && std::any_of(readings.begin(), readings.end(), took_shortcut))
    seconds = std::max(
        seconds, kFewIterations * secondsOfAllSizes(baseline_.with(settingsOf(plan, precision)).scenario));
  if (!precision.every_iteration || iterations_ <= kFewIterations) return seconds;
  // After a rate cut or a loss every iteration is simulated; otherwise a few show the period.
  const auto has_memory = [](const auto& trial) {
    return trial->counters.cnps + trial->counters.retransmits > 0;
  };
  const bool whole = std::any_of(screened.trials.begin(), screened.trials.end(), has_memory);
  return seconds * (whole ? static_cast<double>(iterations_) / kFewIterations : 2);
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

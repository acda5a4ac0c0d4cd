#include "models/shortcuts/trials.hpp"

#include "models/shortcuts/shortened_call.hpp"
#include "models/simulation/demands.hpp"

namespace fabsim {

std::optional<Trial> Trials::run(const TrialPlan& plan, const Question& question) {
  if (!plan.flows.empty()) return simulate(plan, question);
  const Key key(signatureOf(plan.call), plan.burst, plan.rail ? plan.rail->gpu : -1, plan.repetition,
                plan.limits.cnps, plan.limits.luck.has_value(), plan.affordable, question.of);
  const bool open_ended = question.of == Question::Of::Endless;
  const std::int64_t iterations = question.iterations;
  std::unique_lock lock(mutex_);
  if (const auto known = open_ended_.find(key);
      open_ended && known != open_ended_.end() && known->second.seen() <= iterations)
    return known->second;
  lock.unlock();
  const std::optional<Trial>& trial =
      remembered_.get({key, iterations}, [&] { return simulate(plan, question); });
  lock.lock();
  if (open_ended && trial && trial->holds() && trial->seen() < iterations)
    open_ended_.try_emplace(key, *trial);
  return trial;
}

std::optional<Trial> Trials::simulate(const TrialPlan& plan, const Question& question) {
  checkMemory(cluster_, options_, plan);
  // Half the tolerance is left for the other shortcuts.
  SteadyState monitor(cluster_.scenario(),
                      {question, precision_.tolerance / 2, precision_.budget, options_.port_counters,
                       plan.burst > Bytes() ? std::optional(plan.limits) : std::nullopt,
                       plan.burst == Bytes() && !plan.rail && plan.affordable});
  std::optional<SimulationResult> result = simulator_.simulate(plan, monitor);
  return result ? std::optional(monitor.trialOf(std::move(*result))) : std::nullopt;
}

}  // namespace fabsim

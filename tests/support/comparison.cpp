#include "tests/support/comparison.hpp"

#include <algorithm>

namespace fabsim::testing {
namespace {

double microsecondsOf(const SimulationResult& result) {
  if (result.observed.failure) return toMicroseconds(sim::kNever);
  if (const std::optional<StepTimes>& step = result.jobs.front().step) return toMicroseconds(step->time);
  return result.jobs.front().point ? pointMicroseconds(result) : slowestFlowMicroseconds(result);
}

}  // namespace

double Reference::spreadOverSeeds(std::size_t size) {
  while (by_seed_.size() < 4)
    by_seed_.push_back(run(Cluster(load_({"seed=" + std::to_string(1000 + by_seed_.size())})), {}));
  std::vector<double> times;
  times.reserve(by_seed_.size());
  for (const RunResult& result : by_seed_) times.push_back(microsecondsOf(result.simulations[size]));
  const auto [least, most] = std::minmax_element(times.begin(), times.end());
  return (*most - *least) / times.front();
}

std::vector<Comparison> Reference::compare(RunOptions options) {
  options.fidelity = Fidelity::Auto;
  const RunResult automatic = run(cluster_, options);
  // Without a shortcut it has just made the reference's own simulations.
  const bool differs = std::any_of(automatic.simulations.begin(), automatic.simulations.end(),
                                   [](const SimulationResult& size) { return size.shortcuts.any(); });
  if (by_seed_.empty()) by_seed_.push_back(differs ? run(cluster_, {}) : automatic);
  std::vector<Comparison> sizes;
  for (std::size_t i = 0; i < automatic.simulations.size(); ++i) {
    const SimulationResult &ours = automatic.simulations[i], &reference = by_seed_.front().simulations[i];
    const Counters& counters = reference.observed.counters;
    Comparison& size = sizes.emplace_back(Comparison{
        microsecondsOf(ours) / microsecondsOf(reference) - 1, ours.shortcuts.error, 0,
        counters.cnps + counters.pause_frames > 0 || scenario_.jobs.size() > 1 || !scenario_.faults.empty(),
        ours.shortcuts.any()});
    if (!size.agrees()) size.spread = spreadOverSeeds(i);
  }
  return sizes;
}

}  // namespace fabsim::testing

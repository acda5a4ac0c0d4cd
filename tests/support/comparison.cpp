#include "tests/support/comparison.hpp"

#include <algorithm>

namespace fabsim::testing {
namespace {

double microsecondsOf(const SimulationResult& result) {
  if (result.observed.failure) return toMicroseconds(sim::kNever);
  return result.jobs.front().point ? pointMicroseconds(result) : slowestFlowMicroseconds(result);
}

double spreadOverSeeds(const LoadWith& load, std::size_t size, double reference) {
  std::vector<double> times{reference};
  for (const std::string seed : {"1001", "1002", "1003"})
    times.push_back(microsecondsOf(run(Cluster(load({"seed=" + seed})), {}).simulations[size]));
  const auto [least, most] = std::minmax_element(times.begin(), times.end());
  return (*most - *least) / reference;
}

}  // namespace

std::vector<Comparison> compareWithPackets(const LoadWith& load, RunOptions options) {
  const Scenario scenario = load({});
  const Cluster cluster(scenario);
  options.fidelity = Fidelity::Auto;
  const RunResult automatic = run(cluster, options);
  // Without a shortcut it has just made the reference's own simulations.
  const bool differs = std::any_of(automatic.simulations.begin(), automatic.simulations.end(),
                                   [](const SimulationResult& size) { return size.shortcuts.any(); });
  const RunResult packet = differs ? run(cluster, {}) : automatic;
  std::vector<Comparison> sizes;
  for (std::size_t i = 0; i < packet.simulations.size(); ++i) {
    const SimulationResult &ours = automatic.simulations[i], &reference = packet.simulations[i];
    const Counters& counters = reference.observed.counters;
    Comparison& size = sizes.emplace_back(Comparison{
        microsecondsOf(ours) / microsecondsOf(reference) - 1, ours.shortcuts.error, 0,
        counters.cnps + counters.pause_frames > 0 || scenario.jobs.size() > 1 || !scenario.faults.empty(),
        ours.shortcuts.any()});
    if (!size.agrees()) size.spread = spreadOverSeeds(load, i, microsecondsOf(reference));
  }
  return sizes;
}

}  // namespace fabsim::testing

#include "models/simulation/result.hpp"

#include <algorithm>

namespace fabsim {

Counters RunResult::total() const {
  Counters total;
  for (const SimulationResult& simulation : simulations) {
    const Counters& counters = simulation.observed.counters;
    total.forEachCount(counters, [](std::int64_t& sum, std::int64_t count) { sum += count; });
    total.peak_switch_buffer = std::max(total.peak_switch_buffer, counters.peak_switch_buffer);
  }
  return total;
}

bool RunResult::failed() const {
  return std::any_of(simulations.begin(), simulations.end(), [](const SimulationResult& simulation) {
    return simulation.observed.failure.has_value();
  });
}

}  // namespace fabsim

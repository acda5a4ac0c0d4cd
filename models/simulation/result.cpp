#include "models/simulation/result.hpp"

#include <algorithm>

namespace fabsim {

Counters RunResult::total() const {
  Counters total;
  for (const SimulationResult& simulation : simulations) total.add(simulation.observed.counters);
  return total;
}

bool RunResult::failed() const {
  return std::any_of(simulations.begin(), simulations.end(), [](const SimulationResult& simulation) {
    return simulation.observed.failure.has_value();
  });
}

}  // namespace fabsim

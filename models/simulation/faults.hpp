#pragma once

#include <set>

#include "models/cluster/network.hpp"

namespace fabsim {

// Plays a scenario's faults, and the changes of routes that follow them, between the engine's runs.
class FaultTimeline {
 public:
  explicit FaultTimeline(Network& network);

  Time next() const { return instants_.empty() ? sim::kNever : *instants_.begin(); }

  // The engine must have reached `next()`.
  void advance();

 private:
  void changeLinks(Time now);
  void changeRoutes(Time now);

  Network& network_;
  const std::vector<Fault>& faults_;
  std::set<Time> instants_;
  std::set<PortRef> avoided_;
};

// At which links or routes change.
std::set<Time> instantsOfFaults(const Scenario& scenario);

// Whether anything changes after time 0.
bool hasTimedFaults(const Scenario& scenario);

}  // namespace fabsim

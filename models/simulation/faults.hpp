#pragma once

#include <set>

#include "models/cluster/network.hpp"

namespace fabsim {

// For a simulation that stands for a later part of a job.
struct FaultClock {
  Time origin;          // the job's time at the simulation's start
  bool frozen = false;  // what lasts stays as it is then, and what only interrupts traffic is left out
};

// Plays a scenario's faults, and the changes of routes that follow them, between the engine's runs.
class FaultTimeline {
 public:
  explicit FaultTimeline(Network& network, FaultClock clock = {});

  Time next() const { return instants_.empty() ? sim::kNever : *instants_.begin(); }

  // The engine must have reached `next()`.
  void advance();

 private:
  void changeLinks(Time now);
  void changeRoutes(Time now);

  Network& network_;
  const std::vector<Fault>& faults_;
  FaultClock clock_;
  std::set<Time> instants_;  // of the simulation
  std::set<PortRef> avoided_;
};

// At which links or routes change.
std::set<Time> instantsOfFaults(const Scenario& scenario);

// Whether anything changes after time 0.
bool hasTimedFaults(const Scenario& scenario);

}  // namespace fabsim

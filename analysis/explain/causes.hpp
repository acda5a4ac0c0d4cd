#pragma once

#include <string>
#include <vector>

#include "analysis/check/outliers.hpp"

namespace fabsim::explain {

// A fault, or equipment that is unlike its peers, which a simulation met.
struct Difference {
  std::string_view kind;           // "fault" or "outlier"
  std::vector<std::string> where;  // NICs, links, switches or hosts
  std::string message;
  double weight = 0;  // how strongly the simulation shows its symptoms; zero if it does not

  bool blamed() const { return weight > 0; }
};

// Tells which of a cluster's faults and outliers slowed a simulation. The cluster must outlive it.
class Causes {
 public:
  explicit Causes(const Cluster& cluster) : cluster_(cluster), outliers_(check::outliersOf(cluster)) {}

  // The likeliest cause first.
  std::vector<Difference> differences(const SimulationResult& simulation) const;

  // What limited a finished simulation: those that are blamed, or else what it waited for.
  std::string limit(const SimulationResult& simulation) const;

 private:
  std::string limitOfTraffic(const SimulationResult& simulation) const;

  const Cluster& cluster_;
  std::vector<check::Outlier> outliers_;
};

}  // namespace fabsim::explain

#pragma once

#include <map>

#include "analysis/diagnose/diagnosis.hpp"
#include "scenarios/measurements/sweep.hpp"
#include "scenarios/variants/fixed_scenario.hpp"

namespace fabsim::testing {

// Measured over predicted time on real healthy hardware, by size.
using ModelError = std::map<std::int64_t, double>;

// Those of each real cluster.
using ModelErrors = std::map<std::string, std::vector<ModelError>>;

struct Injection {
  std::string cause;    // as diagnose names it; empty for a healthy run
  std::string cluster;  // a label
  Settings fault;
  double slowdown = 1;  // of the largest size, before any error is added
  // Times only, with the scenario that the operator believes in. In the first, the model's error adds the
  // time that it would to the healthy run; in the second, time that the model lacks grows with the fault.
  importer::Sweep sweep, scaled;
};

// A cluster that is unlike the catalogue, timed with noise and with the error of a real sweep. A fault's
// place and magnitude are drawn here, and not taken from those that diagnose tries.
Injection inject(int seed, bool faulty, const ModelErrors& errors);

}  // namespace fabsim::testing

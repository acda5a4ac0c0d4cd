#pragma once

#include "scenarios/fabric.hpp"
#include "scenarios/finding.hpp"
#include "scenarios/input_error.hpp"
#include "scenarios/job.hpp"

// A scenario as the models read it: defaults filled in, overrides applied, host sets expanded.
namespace fabsim {

struct Scenario {
  std::uint64_t seed = 0;
  std::vector<Host> hosts;
  Fabric fabric;
  std::vector<Job> jobs;  // the first is measured, the others are background
  std::vector<Fault> faults;
  std::vector<Finding> findings;
  SourceMap source;
};

}  // namespace fabsim

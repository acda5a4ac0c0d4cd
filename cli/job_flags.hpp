#pragma once

#include "cli/commands.hpp"
#include "scenarios/load.hpp"

namespace fabsim::cli {

// Flags that change the first job.
struct JobFlags {};

inline void addJobFlags(CLI::App& /*command*/, JobFlags& /*flags*/) {}

inline Scenario loadWithFlags(const ScenarioArguments& arguments, const JobFlags& /*flags*/) {
  return loadScenario(arguments.file, arguments.settings);
}

}  // namespace fabsim::cli

#include "scenarios/resolve.hpp"

#include "cli/output.hpp"
#include "models/run/cluster.hpp"
#include "scenarios/load.hpp"

namespace fabsim::cli {

ExitCode resolveCommand(const ScenarioArguments& arguments) {
  const Scenario scenario = loadScenario(arguments.file, arguments.settings);
  const Cluster checked(scenario);
  writeAnswer(
      arguments, [&] { return resolveToYaml(arguments.file, arguments.settings); },
      [&] { return resolveToJson(arguments.file, arguments.settings); });
  return Done;
}

}  // namespace fabsim::cli

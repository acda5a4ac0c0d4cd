#include "scenarios/resolve.hpp"

#include "cli/output.hpp"
#include "models/run/cluster.hpp"

namespace fabsim::cli {

ExitCode resolveCommand(const ScenarioArguments& arguments) {
  const ResolvedScenario resolved = resolveScenario(arguments.file, arguments.settings);
  const Cluster checked(resolved.scenario);
  writeAnswer(
      arguments, [&] { return resolved.yaml; }, [&] { return resolved.json; });
  return Done;
}

}  // namespace fabsim::cli

#include "scenarios/resolve.hpp"

#include "cli/commands.hpp"
#include "models/run/cluster.hpp"

namespace fabsim::cli {
namespace {

ExitCode resolve(const ScenarioArguments& arguments) {
  const ResolvedScenario resolved = resolveScenario(arguments.file, arguments.settings);
  const Cluster checked(resolved.scenario);
  writeAnswer(
      arguments, [&] { return resolved.yaml; }, [&] { return resolved.json; });
  return Done;
}

}  // namespace

Action resolveCommand(CLI::App& command) {
  const auto arguments = std::make_shared<ScenarioArguments>();
  addScenarioArguments(command, *arguments);
  return [arguments] { return resolve(*arguments); };
}

}  // namespace fabsim::cli

#include "scenarios/resolve.hpp"

#include "cli/commands.hpp"
#include "cli/job_flags.hpp"
#include "models/run/cluster.hpp"

namespace fabsim::cli {
namespace {

struct ResolveArguments : ScenarioArguments {
  JobFlags job;
};

ExitCode resolve(const ResolveArguments& arguments) {
  const ResolvedScenario resolved =
      resolveScenario(arguments.file, settingsWithFlags(arguments.file, arguments.settings, arguments.job));
  const Cluster checked(resolved.scenario);
  writeAnswer(
      arguments, [&] { return resolved.yaml; }, [&] { return resolved.json; });
  return Done;
}

}  // namespace

Action resolveCommand(CLI::App& command) {
  const auto arguments = std::make_shared<ResolveArguments>();
  addScenarioArguments(command, *arguments);
  addJobFlags(command, arguments->job);
  return [arguments] { return resolve(*arguments); };
}

}  // namespace fabsim::cli

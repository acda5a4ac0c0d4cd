#include "scenarios/resolve.hpp"

#include "cli/commands.hpp"
#include "cli/job_flags.hpp"
#include "models/run/cluster.hpp"

namespace fabsim::cli {
namespace {

struct ResolveArguments : ScenarioArguments {
  JobFlags job;
};

// Without flags the file is read only once, so it may be a pipe.
std::vector<std::string> settingsOf(const ResolveArguments& arguments) {
  if (arguments.job.empty()) return arguments.settings;
  const FlaggedScenario flagged = loadFlagged(arguments.file, arguments.settings, arguments.job);
  const Cluster checked(flagged.scenario);  // here, where errors name the script's line
  return flagged.settings;
}

ExitCode resolve(const ResolveArguments& arguments) {
  const ResolvedScenario resolved = resolveScenario(arguments.file, settingsOf(arguments));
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

#include "analysis/report.hpp"
#include "cli/commands.hpp"
#include "scenarios/load.hpp"

namespace fabsim::cli {
namespace {

ExitCode schedule(const ScenarioArguments& arguments) {
  const Scenario scenario = loadScenario(arguments.file, arguments.settings);
  writeAnswer(
      arguments, [&] { return textSchedule(scenario); }, [&] { return jsonSchedule(scenario); });
  return Done;
}

}  // namespace

Action scheduleCommand(CLI::App& command) {
  const auto arguments = std::make_shared<ScenarioArguments>();
  addScenarioArguments(command, *arguments);
  return [arguments] { return schedule(*arguments); };
}

}  // namespace fabsim::cli

#include "analysis/report.hpp"
#include "cli/output.hpp"
#include "scenarios/load.hpp"

namespace fabsim::cli {

ExitCode scheduleCommand(const ScenarioArguments& arguments) {
  const Scenario scenario = loadScenario(arguments.file, arguments.settings);
  writeAnswer(
      arguments, [&] { return textSchedule(scenario); }, [&] { return jsonSchedule(scenario); });
  return Done;
}

}  // namespace fabsim::cli

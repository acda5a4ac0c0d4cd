#include <filesystem>

#include "analysis/report.hpp"
#include "analysis/trace_check.hpp"
#include "cli/commands.hpp"
#include "cli/job_flags.hpp"
#include "scenarios/format/text.hpp"

namespace fabsim::cli {
namespace {

struct ScheduleArguments : ScenarioArguments {
  JobFlags job;
  std::string against;
};

ExitCode schedule(const ScheduleArguments& arguments) {
  const Scenario scenario = loadWithFlags(arguments, arguments.job);
  if (arguments.against.empty()) {
    writeAnswer(
        arguments, [&] { return textSchedule(scenario); }, [&] { return jsonSchedule(scenario); });
    return Done;
  }
  const std::string name = input::oneLine(arguments.against);
  if (std::error_code absent; std::filesystem::equivalent(arguments.json, arguments.against, absent))
    throw InputError(name + ": --json would overwrite the trace");
  const TraceCheck check = checkTrace(scenario, trace::loadTrace(arguments.against), name);
  writeAnswer(
      arguments, [&] { return textReport(check); }, [&] { return jsonReport(check); });
  return check.differences.empty() ? Done : BadNews;
}

}  // namespace

Action scheduleCommand(CLI::App& command) {
  const auto arguments = std::make_shared<ScheduleArguments>();
  addScenarioArguments(command, *arguments);
  command.add_option("--against", arguments->against, "Compare with what `hwrun run --trace` recorded")
      ->type_name("TRACE");
  addJobFlags(command, arguments->job);
  return [arguments] { return schedule(*arguments); };
}

}  // namespace fabsim::cli

#include "analysis/check/trace_check.hpp"
#include "analysis/report.hpp"
#include "cli/commands.hpp"
#include "scenarios/format/text.hpp"

namespace fabsim::cli {
namespace {

struct ScheduleArguments : ScenarioArguments {
  std::string against, json;
};

ExitCode schedule(const ScheduleArguments& arguments, Console& console) {
  const Scenario scenario = arguments.load();
  console.outputs.add(arguments.against.empty() ? Kind::Schedule : Kind::TraceCheck, "--json",
                      arguments.json);
  console.outputs.check();
  if (arguments.against.empty()) {
    console.write(Kind::Schedule, [&] { return jsonSchedule(scenario); });
    if (!console.outputs.takesStandardOutput())
      printSchedule(scenario, [&](const std::string& text) { console.print(text); });
    return Done;
  }
  const TraceCheck check =
      checkTrace(scenario, trace::loadTrace(arguments.against), input::oneLine(arguments.against));
  console.write(Kind::TraceCheck, [&] { return jsonReport(check); });
  console.print(textReport(check));
  return check.differences.empty() ? Done : BadNews;
}

}  // namespace

Action scheduleCommand(CLI::App& command, Console& console) {
  const auto arguments = std::make_shared<ScheduleArguments>();
  addScenarioArguments(command, *arguments);
  command.add_option("--json", arguments->json, "Also write JSON to OUT; with -, print only that")
      ->type_name("OUT");
  command.add_option("--against", arguments->against, "Compare with what `hwrun run --trace` recorded")
      ->type_name("TRACE");
  addJobFlags(command, arguments->job);
  return [arguments, &console] { return schedule(*arguments, console); };
}

}  // namespace fabsim::cli

#include "analysis/report/check_report.hpp"

#include "cli/commands.hpp"

namespace fabsim::cli {

Action checkCommand(CLI::App& command, Console& console) {
  const auto arguments = std::make_shared<ScenarioArguments>();
  addScenarioArguments(command, *arguments);
  addJsonFlag(command, console, Kind::Findings);
  addJobFlags(command, arguments->job);
  return [arguments, &console] {
    const check::Verdict verdict = check::examine(arguments->file, arguments->settings, arguments->job);
    console.write(Kind::Findings, [&] { return check::jsonOf(verdict); });
    console.print(check::textOf(verdict));
    return verdict.hasError() ? BadNews : Done;
  };
}

}  // namespace fabsim::cli

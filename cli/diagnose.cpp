#include <algorithm>
#include <utility>

#include "analysis/diagnose/diagnosis.hpp"
#include "analysis/report/html/page.hpp"
#include "cli/commands.hpp"
#include "scenarios/format/text.hpp"
#include "scenarios/import/import.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim::cli {
namespace {

struct DiagnoseArguments {
  std::vector<std::string> files, settings;
  std::string scenario;
  int threads = sim::availableThreads();
};

// Takes the scenario out of `files`. Empty if there is none.
std::string takeScenario(std::vector<std::string>& files) {
  const auto scenario = std::ranges::find_if(files, importer::isScenarioFile);
  if (scenario == files.end()) return "";
  std::string name = *scenario;
  files.erase(scenario);
  if (files.empty())
    throw InputError(input::oneLine(name) + ": is a scenario; name the log of a measured run after it");
  return name;
}

ExitCode diagnoseLogs(const DiagnoseArguments& arguments, Console& console) {
  std::vector<std::string> logs = arguments.files;
  const std::string scenario = arguments.scenario.empty() ? takeScenario(logs) : arguments.scenario;
  const importer::Imported imported = importer::importMeasurements(logs);
  console.notes(imported.notes);
  console.outputs.check();
  // The text of the first runs is the start of the whole.
  std::size_t printed = 0;
  const auto print_news = [&](const diagnosis::Diagnosis& so_far) {
    const std::string text = toText(so_far);
    console.print(text.substr(std::exchange(printed, text.size())));
  };
  const auto write = [&](const diagnosis::Diagnosis& result) {
    console.write(Kind::Diagnosis, [&] { return toJson(result); });
    print_news(result);
    console.write(Kind::Report, [&] {
      return html::page({"diagnose", arguments.files, arguments.settings}, toJson(result));
    });
  };
  diagnosis::Diagnosis result;
  const auto on_run = [&](const diagnosis::Diagnosis& so_far) {
    result = so_far;
    print_news({so_far.scenario, so_far.runs, {}});
  };
  try {
    result = diagnosis::diagnose(imported.sweeps, {scenario, arguments.settings, "", ""},
                                 {.threads = arguments.threads,
                                  .on_progress = [&](const std::string& line) { console.note(line); },
                                  .on_run = on_run,
                                  .interrupt = &catchInterrupts()});
  } catch (const RunInterrupted&) {
    result.interrupted = true;
    if (!result.runs.empty()) write(result);
    console.note("fabsim: interrupted; only the runs that had finished are kept");
    return Interrupted;
  }
  write(result);
  return result.isBadNews() ? BadNews : Done;
}

}  // namespace

Action diagnoseCommand(CLI::App& command, Console& console) {
  const auto arguments = std::make_shared<DiagnoseArguments>();
  command
      .add_option(
          "files", arguments->files,
          "[SCENARIO] LOG...: the cluster as it should be (default: what each log says), and measured "
          "runs, as files or folders that `fabsim import` reads")
      ->required()
      ->type_name("FILE");
  command.add_option("--scenario", arguments->scenario, "The scenario, named as for calibrate and validate")
      ->type_name("FILE");
  addSettings(command, arguments->settings);
  addJsonFlag(command, console, Kind::Diagnosis);
  addThreadsFlag(command, arguments->threads);
  addReportFlag(command, console);
  return [arguments, &console] { return diagnoseLogs(*arguments, console); };
}

}  // namespace fabsim::cli

#include "analysis/tune/commands.hpp"
#include "cli/commands.hpp"

namespace fabsim::cli {
namespace {

struct TuneArguments : ScenarioArguments {
  std::string scripts;
  std::vector<std::string> scopes;
  tune::Request request;
  SimulationFlags simulation;
};

tune::Tuning search(const FixedScenario& baseline, const TuneArguments& arguments, Console& console) {
  tune::Request request = arguments.request;
  request.given = arguments.settings;
  if (!arguments.scopes.empty()) request.scopes.clear();
  for (const std::string& scope : arguments.scopes)
    request.scopes.insert(scope == "nccl"   ? tune::Scope::Nccl
                          : scope == "host" ? tune::Scope::Host
                                            : tune::Scope::Switch);
  request.on_progress = [&console](const std::string& status) { console.progress(status); };
  RunOptions options = runOptionsOf(arguments.simulation, console);
  options.on_progress = nullptr;  // a search does not know how many simulations it will make
  options.interrupt = &catchInterrupts();
  return tune::tune(baseline, request, options);
}

ExitCode tuneScenario(const TuneArguments& arguments, Console& console) {
  const FixedScenario baseline(arguments.file,
                               withFlags(arguments.file, arguments.instead_of_file, arguments.job, console));
  std::vector<std::string> scripts;
  for (const auto& [name, text] : tune::scriptsOf({})) scripts.push_back(name);
  console.outputs.addFolder(Kind::Scripts, "--scripts", arguments.scripts, scripts);
  console.outputs.check();

  const tune::Tuning tuning = search(baseline, arguments, console);
  const tune::Recipes recipes = tune::recipesOf(tuning);
  console.write(Kind::Tuning, [&] { return tune::jsonOf(tuning, recipes); });
  console.print(tune::textOf(tuning, recipes));
  console.write(Kind::TunedScenario, [&] { return tuning.yaml; });
  if (tuning.interrupted) return Interrupted;
  console.outputs.writeFolder(Kind::Scripts, tune::scriptsOf(recipes));
  return tuning.fails ? BadNews : Done;
}

}  // namespace

Action tuneCommand(CLI::App& command, Console& console) {
  constexpr double kLongestBudget = 1e7;
  const auto arguments = std::make_shared<TuneArguments>();
  addScenarioArguments(command, *arguments);
  addJsonFlag(command, console, Kind::Tuning);
  addOutput(command, console, "--out", Kind::TunedScenario,
            "Write the tuned scenario; with -, print only that");
  command
      .add_option(
          "--scripts", arguments->scripts,
          "Write what to apply, and what undoes it, into this folder, which must hold no earlier scripts")
      ->type_name("OUT/");
  command
      .add_option("--scope", arguments->scopes,
                  "What may change; may be repeated or joined by commas (default: all three)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(CLI::IsMember({"nccl", "host", "switch"}, CLI::ignore_case));
  command
      .add_option("--sizes", arguments->request.sizes,
                  "The sizes to tune for, as in 1M,256M (default: the job's)")
      ->type_name("LIST");
  command
      .add_option("--budget", arguments->request.budget_seconds,
                  "About so many seconds of one core (default: 300)")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.0, kLongestBudget).description(""));
  addSimulationFlags(command, arguments->simulation);
  addJobFlags(command, arguments->job);
  return [arguments, &console] { return tuneScenario(*arguments, console); };
}

}  // namespace fabsim::cli

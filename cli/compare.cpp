#include "analysis/whatif/compare.hpp"
#include "analysis/report/html/page.hpp"
#include "cli/commands.hpp"

namespace fabsim::cli {
namespace {

struct CompareArguments : ScenarioArguments {
  std::string other;
  std::size_t changes = 0;  // how many of the settings are --set's
  SimulationFlags simulation;
  int seeds = 5;
};

whatif::Comparison compareSides(const CompareArguments& arguments, Console& console,
                                whatif::ComparisonText& text) {
  RunOptions options = runOptionsOf(arguments.simulation, console);
  const auto compare = [&](const whatif::Subject& before, const whatif::Subject& after) {
    console.outputs.check();
    options.interrupt = &catchInterrupts();
    return whatif::compare(before, after, arguments.seeds, options,
                           [&](const whatif::Comparison& so_far) { console.print(text.newRows(so_far)); });
  };
  // Without a file the short forms describe the cluster, and --set is the change.
  std::vector<std::string> described = arguments.instead_of_file;
  if (!described.empty()) described.resize(described.size() - arguments.changes);
  const FixedScenario first(arguments.file, withFlags(arguments.file, described, arguments.job, console));
  if (arguments.other.empty()) return compare({&first, {}}, {&first, arguments.settings});
  const FixedScenario second(arguments.other, withFlags(arguments.other, {}, arguments.job, console));
  return compare({&first, arguments.settings}, {&second, arguments.settings});
}

ExitCode compareScenarios(const CompareArguments& arguments, Console& console) {
  const bool has_file = arguments.instead_of_file.empty();
  if (!has_file && (arguments.changes == 0 || arguments.settings.size() < arguments.changes + 3)) {
    throw InputError(
        "fabsim compare: without a scenario file, flags such as --hosts 16 --speed 400G describe the "
        "cluster, and --set is the change");
  }
  if (arguments.other.empty() && arguments.settings.empty())
    throw InputError("fabsim compare: give a second scenario, or a change such as --set hosts.nic.mtu=4200");
  std::vector<std::string> inputs = inputsOf({arguments.file, arguments.other}, arguments.job);
  std::erase(inputs, "");
  whatif::ComparisonText text;
  const whatif::Comparison comparison = compareSides(arguments, console, text);
  console.write(Kind::Comparison, [&] { return whatif::jsonOf(comparison); });
  console.print(text.rest(comparison));
  console.write(Kind::Report, [&] {
    return html::page({"compare", inputs, arguments.settings}, whatif::jsonOf(comparison));
  });
  if (comparison.interrupted) return Interrupted;
  return comparison.afterFails() ? BadNews : Done;
}

}  // namespace

Action compareCommand(CLI::App& command, Console& console) {
  constexpr int kMostSeeds = 1000;
  const auto arguments = std::make_shared<CompareArguments>();
  addScenarioArguments(command, *arguments);
  addJsonFlag(command, console, Kind::Comparison);
  command.add_option("other", arguments->other, "The scenario to compare it with; --set then changes both")
      ->type_name("FILE");
  command
      .add_option("--seeds", arguments->seeds,
                  "How many seeds each side gets, where they matter (default: 5)")
      ->check(CLI::Range(1, kMostSeeds));
  addReportFlag(command, console);
  addSimulationFlags(command, arguments->simulation);
  addJobFlags(command, arguments->job);
  return [arguments, &command, &console] {
    arguments->changes = command.count("--set");
    return compareScenarios(*arguments, console);
  };
}

}  // namespace fabsim::cli

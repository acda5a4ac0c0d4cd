#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/output.hpp"
#include "scenarios/format/text.hpp"
#include "scenarios/input_error.hpp"
#include "scenarios/reference.hpp"
#include "sim/parallel.hpp"

namespace fabsim::cli {
namespace {

constexpr int kMostThreads = 1024;

CLI::App* addScenarioCommand(CLI::App& app, const std::string& name, const std::string& help,
                             ScenarioArguments& arguments) {
  CLI::App* command = app.add_subcommand(name, help);
  command->add_option("scenario", arguments.file, "The scenario, in YAML or JSON")
      ->required()
      ->type_name("FILE");
  command->add_option("--set", arguments.settings, "Change a key, as in hosts.nic.mtu=1500; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command->add_option("--json", arguments.json, "Also write JSON to OUT; with -, print only that")
      ->type_name("OUT");
  return command;
}

void refuseUnknownCommand(const CLI::App& app, const std::string& name) {
  input::Words names;
  for (const CLI::App* command : app.get_subcommands({})) {
    if (command->get_name() == name) return;
    names.emplace_back(command->get_name());
  }
  throw InputError("fabsim: " + input::excerpt(name) + " is not a command" + input::suggestion(name, names));
}

ExitCode dispatch(int argc, char** argv) {
  CLI::App app("Predicts what NCCL will achieve on a RoCE or InfiniBand fabric.", "fabsim");
  app.set_version_flag("--version", "fabsim " FABSIM_VERSION);
  app.require_subcommand(0, 1);

  ScenarioArguments arguments;
  int threads = sim::availableThreads();
  CLI::App* run =
      addScenarioCommand(app, "run", "Simulate a scenario and print nccl-tests' table", arguments);
  run->add_option("--threads", threads, "Threads to use; results do not depend on it (default: all cores)")
      ->check(CLI::Range(1, kMostThreads));
  std::string fidelity = "auto";
  run->add_option("--fidelity", fidelity,
                  "Both simulate every packet; `fast` does not exist yet (default: auto)")
      ->check(CLI::IsMember({"auto", "packet"}, CLI::ignore_case));
  const CLI::App* schedule =
      addScenarioCommand(app, "schedule", "List the messages that NCCL sends between hosts", arguments);
  const CLI::App* resolve =
      addScenarioCommand(app, "resolve", "Print a scenario with every default and its origin", arguments);

  std::string starter_file = "scenario.yaml";
  bool force = false;
  CLI::App* init = app.add_subcommand("init", "Write a commented starter scenario");
  init->add_option("file", starter_file, "Where to write it; - prints it (default: scenario.yaml)")
      ->type_name("FILE");
  init->add_flag("--force", force, "Replace the file if it exists");
  const CLI::App* reference = app.add_subcommand("reference", "Print every scenario key, as Markdown");

  if (argc > 1 && argv[1][0] != '-') refuseUnknownCommand(app, argv[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Done : BadInput;
  }
  if (*run) return runCommand(arguments, threads);
  if (*schedule) return scheduleCommand(arguments);
  if (*resolve) return resolveCommand(arguments);
  if (*init) return initCommand(starter_file, force);
  if (*reference) {
    writeText("-", referencePage());
    return Done;
  }
  std::cerr << app.help();
  return BadInput;
}

}  // namespace
}  // namespace fabsim::cli

int main(int argc, char** argv) {
  try {
    return fabsim::cli::dispatch(argc, argv);
  } catch (const fabsim::InputError& error) {
    std::cerr << error.what() << '\n';
    return fabsim::cli::BadInput;
  } catch (const std::bad_alloc&) {
    std::cerr << "fabsim: out of memory; try fewer --threads, since each holds a simulation\n";
    return fabsim::cli::Fault;
  } catch (const std::exception& error) {
    std::cerr << "fabsim: internal error: " << error.what() << '\n';
    return fabsim::cli::Fault;
  }
}

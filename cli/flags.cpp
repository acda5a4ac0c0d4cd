// The flags that many commands share.
#include <fmt/core.h>

#include <set>

#include "analysis/report/html/page.hpp"
#include "cli/commands.hpp"
#include "scenarios/input_error.hpp"
#include "scenarios/system/usable_memory.hpp"

namespace fabsim::cli {

CLI::Option* addOutput(CLI::App& command, Console& console, const std::string& flag, Kind kind,
                       const std::string& help) {
  const auto add = [&console, flag, kind](const std::string& name) { console.outputs.add(kind, flag, name); };
  return command.add_option_function<std::string>(flag, add, help)->type_name("OUT");
}

void addJsonFlag(CLI::App& command, Console& console, Kind kind) {
  addOutput(command, console, "--json", kind, "Also write JSON to OUT; with -, print only that");
}

void addReportFlag(CLI::App& command, Console& console) {
  addOutput(command, console, "--report", Kind::Report, "Also write a page with charts, which opens offline")
      ->type_name("OUT.html")
      ->each([](const std::string& file) {
        if (file == "-") throw InputError("--report: name a file, such as report.html");
        html::requireCharts();
      });
}

void addSettings(CLI::App& command, std::vector<std::string>& settings) {
  // The short forms are read first, so a --set has the last word.
  for (const ShortForm& form : kShortForms) {
    const std::string key(form.key);
    const auto add = [&settings, key](const std::string& value) { settings.push_back(key + "=" + value); };
    command.add_option_function<std::string>(std::string(form.flag), add, std::string(form.help))
        ->type_name("X")
        ->group("Short for --set");
  }
  const auto append = [&settings](const std::vector<std::string>& more) {
    settings.insert(settings.end(), more.begin(), more.end());
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--set", append, "Change a key, as in hosts.nic.mtu=1500; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void addScenarioArguments(CLI::App& command, ScenarioArguments& arguments) {
  command
      .add_option("scenario", arguments.file, "The scenario, in YAML or JSON; without one, flags describe it")
      ->type_name("FILE");
  addSettings(command, arguments.settings);
  command.final_callback([&command, &arguments] {
    if (command.count("scenario") > 0) return;
    const bool has_sizes =
        command.count("-b") + command.count("-e") + command.count("-i") + command.count("-f") > 0;
    arguments.file = describeWithoutFile(arguments.settings, has_sizes);
    arguments.instead_of_file = arguments.settings;
  });
}

void addJobFlags(CLI::App& command, JobFlags& flags) {
  const std::string group = "Changes to the first job, as nccl-tests and mpirun spell them";
  for (const FlagDeclaration& flag : jobFlagDeclarations())
    command.add_option(flag.spellings(), flags.values[std::string(flag.name)], std::string(flag.help))
        ->type_name("X")
        ->group(group);
  command
      .add_option("--env-file", flags.env_files,
                  "NCCL_ variables from nccl.conf or a job script; may be repeated")
      ->type_name("FILE")
      ->allow_extra_args(false)
      ->group(group);
}

void addThreadsFlag(CLI::App& command, int& threads) {
  command
      .add_option("--threads", threads, "Threads to use; results do not depend on it (default: all cores)")
      ->check(CLI::Range(1, 1024));
}

void addSimulationFlags(CLI::App& command, SimulationFlags& flags) {
  addThreadsFlag(command, flags.threads);
  command
      .add_option(
          "--fidelity", flags.fidelity,
          "packet simulates everything; auto (default) aims to be within 3% of that, and fast within 10%")
      ->transform(CLI::IsMember({"auto", "packet", "fast"}, CLI::ignore_case));
}

RunOptions runOptionsOf(const SimulationFlags& flags, Console& console) {
  RunOptions options;
  options.threads = flags.threads;
  options.fidelity = flags.fidelity == "auto"   ? Fidelity::Auto
                     : flags.fidelity == "fast" ? Fidelity::Fast
                                                : Fidelity::Packet;
  options.memory = usableMemory();
  // The seeds and cases of one command repeat each other's warnings.
  options.on_warning = [&console, mutex = std::make_shared<std::mutex>(),
                        given = std::make_shared<std::set<std::string>>()](const std::string& warning) {
    const std::scoped_lock lock(*mutex);
    if (given->insert(warning).second) console.note("fabsim: " + warning);
  };
  options.on_progress = [&console](const Progress& progress) {
    const std::string clock = progress.clock > Time() ? fmt::format(", simulating at {:.2f} ms",
                                                                    toMicroseconds(progress.clock) / 1e3)
                                                      : "";
    console.progress(fmt::format("{} of {} done{}", progress.finished, progress.total, clock));
  };
  return options;
}

Settings withFlags(const std::string& file, const Settings& settings, const JobFlags& flags,
                   Console& console) {
  // Without flags the file is not read here, so it may be a pipe.
  if (flags.empty()) return settings;
  const FlaggedScenario flagged = loadFlagged(file, settings, flags);
  const Cluster checked(flagged.scenario);  // here, where errors name the script's line
  console.notes(flagged.notes);
  return flagged.settings;
}

std::vector<std::string> inputsOf(std::vector<std::string> scenarios, const JobFlags& flags) {
  scenarios.insert(scenarios.end(), flags.env_files.begin(), flags.env_files.end());
  return scenarios;
}

}  // namespace fabsim::cli

#pragma once

#include <CLI/CLI.hpp>
#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "cli/console.hpp"
#include "models/run/run.hpp"
#include "scenarios/flags/job_flags.hpp"
#include "scenarios/variants/fixed_scenario.hpp"
#include "sim/parallel.hpp"

namespace fabsim::cli {

enum ExitCode { Done = 0, BadNews = 1, BadInput = 2, InternalError = 3, Interrupted = 130 };

// A subcommand's work, once its flags are parsed. It throws InputError for bad input.
using Action = std::function<ExitCode()>;

struct ScenarioArguments {
  std::string file;
  std::vector<std::string> settings;
  std::vector<std::string> instead_of_file;  // the same settings, where no file was named
  JobFlags job;

  Scenario load() const { return loadScenario(file, settings, job); }
};

struct SimulationFlags {
  int threads = sim::availableThreads();
  std::string fidelity = "auto";
};

// --set and its short forms, such as --hosts.
void addSettings(CLI::App& command, std::vector<std::string>& settings);

// Those, and the file, which they can stand in for.
void addScenarioArguments(CLI::App& command, ScenarioArguments& arguments);

// A flag that names where Console::write puts `kind`. Whatever any other flag names counts as an input.
CLI::Option* addOutput(CLI::App& command, Console& console, const std::string& flag, Kind kind,
                       const std::string& help);
void addJsonFlag(CLI::App& command, Console& console, Kind kind);

// It is refused at once by a build that cannot draw.
void addReportFlag(CLI::App& command, Console& console);

void addJobFlags(CLI::App& command, JobFlags& flags);
void addThreadsFlag(CLI::App& command, int& threads);
// --threads and --fidelity.
void addSimulationFlags(CLI::App& command, SimulationFlags& flags);

// Progress and warnings go to the console. For Ctrl-C, set `interrupt` from catchInterrupts.
RunOptions runOptionsOf(const SimulationFlags& flags, Console& console);

// `settings` with those that the flags stand for, so that defaults follow them. Notes on the flags' files go
// to standard error.
Settings withFlags(const std::string& file, const Settings& settings, const JobFlags& flags,
                   Console& console);

// For the heading of a report.
std::vector<std::string> inputsOf(std::vector<std::string> scenarios, const JobFlags& flags);

// Each adds its flags to `command`.
Action runCommand(CLI::App& command, Console& console);
Action checkCommand(CLI::App& command, Console& console);
Action compareCommand(CLI::App& command, Console& console);
Action sweepCommand(CLI::App& command, Console& console);
Action tuneCommand(CLI::App& command, Console& console);
Action scheduleCommand(CLI::App& command, Console& console);
Action resolveCommand(CLI::App& command, Console& console);
Action initCommand(CLI::App& command, Console& console);
Action importCommand(CLI::App& command, Console& console);
Action calibrateCommand(CLI::App& command, Console& console);
Action validateCommand(CLI::App& command, Console& console);
Action diagnoseCommand(CLI::App& command, Console& console);
Action refitCommand(CLI::App& command, Console& console);

// From now on Ctrl-C and SIGTERM only set the flag, for RunOptions::interrupt: the command must stop, keep
// what has finished, and return Interrupted. Another signal, a second or more later, ends the program at
// once.
const std::atomic<bool>& catchInterrupts();

}  // namespace fabsim::cli

#include "models/run/run.hpp"

#include <csignal>

#include "analysis/report.hpp"
#include "cli/commands.hpp"
#include "cli/job_flags.hpp"
#include "cli/progress_line.hpp"
#include "sim/parallel.hpp"

namespace fabsim::cli {
namespace {

// A signal handler can reach nothing but a global.
std::atomic<bool> interrupt = false;

void onInterrupt(int /*signal*/) { interrupt = true; }

RunResult runInTerminal(const Cluster& cluster, int threads) {
  ProgressLine line;
  RunOptions options;
  options.threads = threads;
  options.interrupt = &interrupt;
  options.on_progress = [&](const Progress& progress) { line.show(progress); };
  std::signal(SIGINT, onInterrupt);
  std::signal(SIGTERM, onInterrupt);
  return run(cluster, options);
}

struct RunArguments : ScenarioArguments {
  JobFlags job;
  int threads = sim::availableThreads();
};

ExitCode simulate(const RunArguments& arguments) {
  const Scenario scenario = loadWithFlags(arguments, arguments.job);
  const Cluster cluster(scenario);
  checkRunnable(cluster);
  checkJsonTarget(arguments);
  const RunResult result = runInTerminal(cluster, arguments.threads);
  writeAnswer(
      arguments, [&] { return textReport(cluster, result); }, [&] { return jsonReport(cluster, result); });
  if (result.interrupted) return Interrupted;
  return result.failed() ? BadNews : Done;
}

}  // namespace

Action runCommand(CLI::App& command) {
  constexpr int kMostThreads = 1024;
  const auto arguments = std::make_shared<RunArguments>();
  addScenarioArguments(command, *arguments);
  command
      .add_option("--threads", arguments->threads,
                  "Threads to use; results do not depend on it (default: all cores)")
      ->check(CLI::Range(1, kMostThreads));
  command.add_option("--fidelity")
      ->description("Both simulate every packet; `fast` does not exist yet (default: auto)")
      ->check(CLI::IsMember({"auto", "packet"}, CLI::ignore_case));
  addJobFlags(command, arguments->job);
  return [arguments] { return simulate(*arguments); };
}

}  // namespace fabsim::cli

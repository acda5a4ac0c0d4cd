#include "models/run/run.hpp"

#include <csignal>

#include "analysis/report.hpp"
#include "cli/output.hpp"
#include "cli/progress_line.hpp"
#include "scenarios/load.hpp"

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

}  // namespace

ExitCode runCommand(const ScenarioArguments& arguments, int threads) {
  const Scenario scenario = loadScenario(arguments.file, arguments.settings);
  const Cluster cluster(scenario);
  checkRunnable(cluster);
  checkJsonTarget(arguments);
  const RunResult result = runInTerminal(cluster, threads);
  writeAnswer(
      arguments, [&] { return textReport(cluster, result); }, [&] { return jsonReport(cluster, result); });
  if (result.interrupted) return Interrupted;
  return result.failed() ? BadNews : Done;
}

}  // namespace fabsim::cli

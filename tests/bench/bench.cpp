// Times whole commands. Each argument NAME=COMMAND adds a peer, so that ratios come from one sitting.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/shell.hpp"

namespace {

using fabsim::testing::Outcome;
using fabsim::testing::Shell;

void timeCommand(benchmark::State& state, const std::string& command, bool counts_hops) {
  const Shell shell;
  Outcome outcome;
  while (state.KeepRunning()) outcome = shell.run(command);
  if (outcome.exit_code != 0) {
    state.SkipWithError(fmt::format("exit code {}: {}", outcome.exit_code, outcome.err).c_str());
    return;
  }
  state.counters["peak_MiB"] = outcome.peak_mebibytes;
  if (!counts_hops) return;
  const double hops = nlohmann::json::parse(outcome.out)["engine"]["packet_hops"];
  state.counters["packet_hops"] = benchmark::Counter(hops, benchmark::Counter::kIsIterationInvariantRate);
}

void add(const std::string& name, const std::string& command, bool counts_hops) {
  benchmark::RegisterBenchmark(name.c_str(), timeCommand, command, counts_hops)
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

std::string simulation(const std::string& scenario, int threads, const std::string& fidelity = "packet") {
  return fmt::format(
      R"(fabsim run "$SOURCE/tests/bench/scenarios/{}.yaml" --threads {} --fidelity {} --json -)", scenario,
      threads, fidelity);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  for (const std::string scenario : {"permutation-128", "permutation-1024", "ring-512"}) {
    for (const int threads : {1, 2})
      add(fmt::format("{}/threads:{}", scenario, threads), simulation(scenario, threads), true);
    // What a second core gives when nothing is shared: the most that a second thread can.
    add(scenario + "/two-processes", fmt::format("{0} & {0} && wait $!", simulation(scenario, 1)), false);
  }
  for (const std::string scenario :
       {"sweep-128", "slow-host-128", "sweep-1024", "neighbours-256", "alltoall-1024", "tree-16384",
        "ring-1024", "ring-sweep-1024", "ring-131072"})
    add(scenario + "/auto", simulation(scenario, 1, "auto"), false);
  for (int i = 1; i < argc; ++i) {
    const std::string peer = argv[i];
    const std::size_t equals = peer.find('=');
    if (equals == std::string::npos || peer.starts_with('-')) {
      fmt::print(stderr, "{}: expected NAME=COMMAND or one of Google Benchmark's flags\n", peer);
      return 2;
    }
    add(peer.substr(0, equals), peer.substr(equals + 1), false);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}

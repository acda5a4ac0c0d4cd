// How far `auto` and `fast` lie from `packet`, on the examples and on seeded random scenarios.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <map>

#include "sim/parallel.hpp"
#include "tests/bench/random_scenario.hpp"
#include "tests/support/simulate.hpp"

namespace fabsim::testing {
namespace {

constexpr double kTarget = 0.03;

struct Case {
  std::string name;
  std::function<Scenario(const std::vector<std::string>& settings)> load;
};

// Of one size.
struct Comparison {
  std::string method;
  double automatic = 0, fast = 0;
  double spread = 0;  // of `packet` over five seeds; only found where `auto` misses the target
};

struct Timed {
  RunResult result;
  double seconds = 0;
};

Timed runAt(Fidelity fidelity, const Scenario& scenario) {
  RunOptions options;
  options.fidelity = fidelity;
  const auto start = std::chrono::steady_clock::now();
  RunResult result = run(Cluster(scenario), options);
  return {std::move(result), std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
}

double timeOf(const SimulationResult& result) {
  if (result.observed.failure) return toMicroseconds(sim::kNever);
  return result.jobs.front().point ? pointMicroseconds(result) : slowestFlowMicroseconds(result);
}

std::string methodOf(const Shortcuts& shortcuts) {
  return fmt::format("{}{}{}", shortcuts.trains ? "messages" : "packets",
                     shortcuts.rails > 1 ? ", one rail" : "", shortcuts.kept ? ", abridged" : "");
}

double spreadOf(const Case& each, std::size_t size, double reference) {
  double least = reference;
  double most = reference;
  for (int seed = 1001; seed < 1005; ++seed) {
    const double time =
        timeOf(runAt(Fidelity::Packet, each.load({fmt::format("seed={}", seed)})).result.simulations[size]);
    least = std::min(least, time);
    most = std::max(most, time);
  }
  return (most - least) / reference;
}

struct Outcome {
  std::vector<Comparison> sizes;
  double packet_seconds = 0, auto_seconds = 0;
};

Outcome compare(const Case& each) {
  const Scenario scenario = each.load({});
  const Timed packet = runAt(Fidelity::Packet, scenario);
  const Timed automatic = runAt(Fidelity::Auto, scenario);
  const Timed fast = runAt(Fidelity::Fast, scenario);
  Outcome outcome{{}, packet.seconds, automatic.seconds};
  for (std::size_t i = 0; i < packet.result.simulations.size(); ++i) {
    const double reference = timeOf(packet.result.simulations[i]);
    Comparison size{methodOf(automatic.result.simulations[i].shortcuts),
                    timeOf(automatic.result.simulations[i]) / reference - 1,
                    timeOf(fast.result.simulations[i]) / reference - 1};
    if (std::abs(size.automatic) > kTarget) size.spread = spreadOf(each, i, reference);
    if (std::abs(size.automatic) > kTarget / 2)
      fmt::print("{:+.1f}% (spread {:.1f}%; {}): {}\n", 100 * size.automatic, 100 * size.spread, size.method,
                 each.name);
    outcome.sizes.push_back(size);
  }
  return outcome;
}

void printRow(const std::string& name, std::vector<double> errors) {
  for (double& error : errors) error = 100 * std::abs(error);
  std::sort(errors.begin(), errors.end());
  fmt::print("| {} | {} | {:.2f}% | {:.2f}% | {:.2f}% |\n", name, errors.size(), errors[errors.size() / 2],
             errors[errors.size() * 9 / 10], errors.back());
}

// Returns how many sizes missed the target.
int report(const std::vector<Case>& cases) {
  std::vector<Outcome> outcomes(cases.size());
  sim::forEachRun(cases.size(), sim::availableThreads(),
                  [&](std::size_t i) { outcomes[i] = compare(cases[i]); });
  std::map<std::string, std::vector<double>> errors;
  double packet_seconds = 0;
  double auto_seconds = 0;
  int missed = 0;
  for (const Outcome& outcome : outcomes) {
    packet_seconds += outcome.packet_seconds;
    auto_seconds += outcome.auto_seconds;
    for (const Comparison& size : outcome.sizes) {
      errors["auto: " + size.method].push_back(size.automatic);
      errors["fast"].push_back(size.fast);
      missed += std::abs(size.automatic) > std::max(kTarget, size.spread) ? 1 : 0;
    }
  }
  fmt::print("| Method | Sizes | Median | 90th percentile | Worst |\n|---|---|---|---|---|\n");
  for (const auto& [name, values] : errors) printRow(name, values);
  fmt::print(
      "{} scenarios; packet took {:.0f} s and auto {:.0f} s; {} sizes missed 3% and the spread between "
      "seeds\n",
      cases.size(), packet_seconds, auto_seconds, missed);
  return missed;
}

std::vector<Case> examples() {
  std::vector<Case> cases;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(FABSIM_SOURCE_DIR "/scenarios/examples")) {
    if (entry.path().extension() != ".yaml") continue;
    cases.push_back({entry.path().filename(),
                     [file = entry.path()](const auto& settings) { return loadScenario(file, settings); }});
  }
  return cases;
}

std::vector<Case> randomCases(int first, int last) {
  std::vector<Case> cases;
  for (int seed = first; seed <= last; ++seed) {
    const std::string yaml = randomScenario(seed);
    cases.push_back({yaml, [yaml](const auto& settings) { return parseScenario(yaml, settings); }});
  }
  return cases;
}

}  // namespace
}  // namespace fabsim::testing

int main(int argc, char** argv) {
  using namespace fabsim::testing;
  if (argc != 1 && argc != 3) {
    fmt::print(stderr, "usage: fabsim_agreement [FIRST_SEED LAST_SEED]; without seeds, the examples\n");
    return 2;
  }
  try {
    return report(argc == 1 ? examples() : randomCases(std::stoi(argv[1]), std::stoi(argv[2]))) == 0 ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}

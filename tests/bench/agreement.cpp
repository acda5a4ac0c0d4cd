// How far `auto` lies from `packet`, on the examples and on seeded random scenarios.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "sim/parallel.hpp"
#include "tests/support/comparison.hpp"
#include "tests/support/random_scenario.hpp"

namespace fabsim::testing {
namespace {

struct Case {
  std::string name;
  LoadWith load;
};

void printRow(const std::string& name, std::vector<Comparison> sizes, bool (*counts)(const Comparison&)) {
  std::erase_if(sizes, std::not_fn(counts));
  if (sizes.empty()) return;
  std::ranges::sort(sizes, {}, [](const Comparison& size) { return std::abs(size.difference); });
  const auto at = [&](std::size_t percent) {
    return 100 * std::abs(sizes[(sizes.size() - 1) * percent / 100].difference);
  };
  const auto foreseen = [](const Comparison& size) {
    return std::abs(size.difference) <= size.estimated_error;
  };
  fmt::print("| {} | {} | {:.2f}% | {:.2f}% | {:.2f}% | {} | {} |\n", name, sizes.size(), at(50), at(95),
             at(100), std::ranges::count_if(sizes, &Comparison::agrees),
             std::ranges::count_if(sizes, foreseen));
}

// Returns whether 19 sizes in 20 agree.
bool report(const std::vector<Case>& cases) {
  std::vector<std::vector<Comparison>> outcomes(cases.size());
  sim::forEachRun(cases.size(), sim::availableThreads(), [&](std::size_t i) {
    outcomes[i] = compareWithPackets(cases[i].load);
    for (const Comparison& size : outcomes[i]) {
      fmt::print("{:+.2f}% (estimated {:.2f}%, spread {:.1f}%{}): {}\n", 100 * size.difference,
                 100 * size.estimated_error, 100 * size.spread, size.congested ? ", congested" : "",
                 cases[i].name);
      std::fflush(stdout);
    }
  });
  std::vector<Comparison> sizes;
  for (const std::vector<Comparison>& outcome : outcomes)
    sizes.insert(sizes.end(), outcome.begin(), outcome.end());
  fmt::print(
      "| Sizes | Count | Median | 95th percentile | Worst | Agree | Within the estimate "
      "|\n|---|---|---|---|---|---|---|\n");
  printRow("All", sizes, [](const Comparison& /*size*/) { return true; });
  printRow("With a shortcut", sizes, [](const Comparison& size) { return size.took_shortcut; });
  printRow("With CNPs, pauses, neighbours or faults", sizes,
           [](const Comparison& size) { return size.congested; });
  return 20 * std::ranges::count_if(sizes, &Comparison::agrees) >= 19 * std::ssize(sizes);
}

std::vector<Case> examples() {
  std::vector<Case> cases;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(FABSIM_SOURCE_DIR "/scenarios/examples")) {
    // A real model's step has too many packets.
    if (entry.path().extension() != ".yaml" || entry.path().filename().string().starts_with("training-"))
      continue;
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
    return report(argc == 1 ? examples() : randomCases(std::stoi(argv[1]), std::stoi(argv[2]))) ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}

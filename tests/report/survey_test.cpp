#include <gmock/gmock.h>

#include <algorithm>

#include "analysis/report.hpp"
#include "analysis/report/html/page.hpp"
#include "tests/support/shell.hpp"
#include "tests/support/simulate.hpp"

namespace fabsim::testing {
namespace {

RunOptions surveying(Fidelity fidelity) {
  RunOptions options;
  options.fidelity = fidelity;
  options.survey = true;
  return options;
}

TEST(Survey, ChangesNoResultAndNoShortcut) {
  const std::vector<Scenario> scenarios{
      flowsScenario(5, "{from: 1-4, to: 0, size: 1MiB}", {"fabric.switch.pfc={xoff: 61440, xon: 49152}"}),
      flowsScenario(3, "{from: 1-2, to: 0, size: 1MiB}", {"fabric.type=infiniband"}),
      collectiveScenario(4, 8, "256M", "NCCL_ALGO: Ring")};
  for (const Scenario& scenario : scenarios) {
    const Cluster cluster(scenario);
    RunOptions options = surveying(Fidelity::Auto);
    const RunResult surveyed = run(cluster, options);
    options.survey = false;
    EXPECT_EQ(jsonReport(cluster, surveyed), jsonReport(cluster, run(cluster, options)));
    EXPECT_FALSE(surveyed.simulations.at(0).telemetry.survey.links.empty());
  }
}

TEST(Survey, ALongRunLeavesAFewHundredEvenSamples) {
  const Survey survey =
      simulate(flowsScenario(2, "{from: 0, to: 1, size: 16MiB, rate: 25G}"), surveying(Fidelity::Packet))
          .telemetry.survey;
  EXPECT_THAT(survey.times.size(), ::testing::AllOf(::testing::Ge(160), ::testing::Le(321)));
  const LinkHistory& sender = survey.histories.at(0);
  EXPECT_NEAR(survey.links.at(sender.link).load, 0.25, 0.01);
  for (std::size_t i = 1; i + 1 < sender.load.size(); ++i) EXPECT_NEAR(sender.load[i], 0.25, 0.03) << i;
}

// Loads relative to the busiest link's, which leaves out how much of the operation was simulated.
std::vector<std::optional<double>> shownLoads(const Cluster& cluster, const SimulationResult& simulation) {
  const std::vector<LinkUse>& links = simulation.telemetry.survey.links;
  float most = 0;
  for (const LinkUse& use : links) most = std::max(most, use.load);
  std::vector<std::optional<double>> loads;
  for (const std::optional<std::size_t> link : html::standIns(cluster, simulation))
    loads.push_back(link ? std::optional<double>(links[*link].load / most) : std::nullopt);
  return loads;
}

TEST(Survey, LinksThatAShortcutLeftOutShowWhatPacketsPutOnThem) {
  for (const std::vector<std::string>& settings : std::vector<std::vector<std::string>>{
           {"fabric.routing=spray", "fabric.topology={leaves: 4, spines: 2, wiring: rail}"},
           {"fabric.routing=spray", "fabric.topology={leaves: 4, spines: 8, wiring: block}"},
           {"fabric.routing=spray", "fabric.topology={leaves: 4, spines: 2, wiring: rail}",
            env("CROSS_NIC=1")},
           {"fabric.type=infiniband", "fabric.routing=adaptive", env("IB_AR_THRESHOLD=100000000"),
            "fabric.topology={leaves: 4, spines: 2, wiring: rail}"},
           {"fabric.type=infiniband", "fabric.topology={leaves: 4, spines: 2, wiring: rail}"}}) {
    std::vector<std::string> all = settings;
    all.insert(all.end(), {"hosts.gpus=2", "jobs.0.iterations=1"});
    const Scenario scenario = collectiveScenario(4, 2, "32M", "NCCL_ALGO: Ring, NCCL_PROTO: Simple", all);
    const Cluster cluster(scenario);
    RunOptions options = surveying(Fidelity::Fast);
    options.cheap_seconds = 0;
    const SimulationResult fast = run(cluster, options).simulations.at(0);
    ASSERT_EQ(fast.shortcuts.rails, 2) << settings[1];
    const auto shown = shownLoads(cluster, fast);
    const auto real = shownLoads(cluster, run(cluster, surveying(Fidelity::Packet)).simulations.at(0));
    EXPECT_GT(std::count_if(shown.begin(), shown.end(), [](auto load) { return load > 0.1; }),
              15);  // the links of 8 NICs
    // A few hundred bursts are not sprayed as evenly as their packets.
    for (std::size_t link = 0; link < real.size(); ++link)
      EXPECT_NEAR(shown[link].value_or(real[link].value()), real[link].value(), 0.08) << settings[1] << link;
  }
}

TEST(ReportFlag, RefusesWhatWouldLoseAFile) {
  if (html::chartLibrary().empty()) GTEST_SKIP() << "built without Chart.js";
  const Shell shell;
  shell.run("fabsim init s.yaml");
  for (const auto& [flags, words] : {std::pair("--report s.yaml", "would overwrite the scenario"),
                                     {"--report a --json ./a", "an output of its own"},
                                     {"--report -", "name a file"},
                                     {"--report absent/a.html", "cannot write"}}) {
    const Outcome outcome = shell.run(std::string("fabsim run s.yaml ") + flags);
    EXPECT_EQ(outcome.exit_code, 2) << flags;
    EXPECT_THAT(outcome.err, ::testing::HasSubstr(words));
  }
}

}  // namespace
}  // namespace fabsim::testing

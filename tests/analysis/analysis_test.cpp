#include <gmock/gmock.h>

#include "analysis/explain/findings.hpp"
#include "analysis/explain/limit.hpp"
#include "tests/support/simulate.hpp"

namespace fabsim::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

TEST(Explain, NamesAnOversubscribedUplinkAndWhoSharesIt) {
  const Scenario scenario =
      flowsScenario(6, "{from: 0-2, shift: 3, size: 8MiB}", {"fabric.topology={leaves: 2, spines: 1}"});
  EXPECT_THAT(
      explainLimit(FabricType::Roce, simulate(scenario)),
      AllOf(StartsWith(
                "The flows were limited by the link leaf0 -> spine0 (100 Gb/s, shared by 3 NICs), busy 100%"),
            HasSubstr("PFC paused host")));
}

TEST(Explain, NamesASlowSlot) {
  const Scenario scenario =
      collectiveScenario(2, 1, "32M", "", {"hosts.overrides=[{hosts: 1, pcie: gen3x4}]"});
  EXPECT_THAT(explainLimit(FabricType::Roce, simulate(scenario)),
              StartsWith("32 MiB was limited by the gen3x4 PCIe slot of host1:mlx5_0"));
}

TEST(Explain, BlamesABusyLinkOnlyIfTheTimeWaitsForIt) {
  const auto simulated = [](const std::vector<std::string>& settings) {
    RunOptions options;
    options.fidelity = Fidelity::Auto;
    return simulate(parseScenario(R"(
hosts: {count: 4, gpu: {model: H100, local_GBps: 200, fence: 0us, simple: {step: 9us, copy_GBps: 100}}}
fabric: {type: infiniband, speed: 400G}
jobs: [{collective: all_reduce, sizes: [1G]}])",
                                  settings),
                    options);
  };
  const SimulationResult result = simulated({});
  const auto gain = [&](const std::string& setting) {
    return ratio(result.jobs.front().point.value().time.value(),
                 simulated({setting}).jobs.front().point.value().time.value());
  };
  ASSERT_EQ(result.observed.busiest.front().resource, Resource::Link);
  ASSERT_LT(gain("fabric.speed=800G"), 1.01);
  ASSERT_GT(gain("hosts.gpu.nvlink_GBps=900"), 1.02);
  EXPECT_THAT(explainLimit(FabricType::InfiniBand, result), HasSubstr("by the NVLinks of GPU"));
}

TEST(Findings, NameTheSizesWhoseErrorIsOverTheTolerance) {
  const Scenario scenario = collectiveScenario(2, 1, "1K, 2K, 4K", "");
  const Cluster cluster(scenario);
  RunResult result = run(cluster);
  result.simulations[0].shortcuts.error = 0.029;
  result.simulations[1].shortcuts.error = 0.08;
  result.simulations[2].shortcuts.error = 0.04;
  const auto warning = ::testing::Field(&Finding::id, "error-over-tolerance");
  EXPECT_THAT(findingsOf(cluster, result, Fidelity::Auto),
              ::testing::Contains(
                  AllOf(warning, ::testing::Field(&Finding::message, HasSubstr("8.0% for 2 KiB, 4 KiB,"))))
                  .Times(1));
  EXPECT_THAT(findingsOf(cluster, result, Fidelity::Fast), ::testing::Contains(warning).Times(0));
}

TEST(Explain, BlamesNoResourceForASmallMessage) {
  EXPECT_THAT(explainLimit(FabricType::Roce, simulate(collectiveScenario(4, 2, "1000", ""))),
              StartsWith("1000 B was limited by steps waiting"));
}

TEST(Explain, IgnoresWhatOnlyTheBackgroundUses) {
  const Scenario scenario =
      collectiveScenario(4, 1, "8", "", {"jobs.0.hosts=0-1", "jobs.1={flows: [{from: 2, to: 3, size: 1G}]}"});
  EXPECT_THAT(explainLimit(FabricType::Roce, simulate(scenario)),
              StartsWith("8 B was limited by steps waiting"));
}

TEST(Explain, IgnoresTheBackgroundsRateCuts) {
  const SimulationResult result =
      simulate(collectiveScenario(5, 1, "8", "",
                                  {"hosts.nic.congestion_control=dcqcn", "jobs.0.hosts=0-1",
                                   "jobs.1={flows: [{from: 2-3, to: 4, size: 1G}]}"}));
  EXPECT_GT(result.observed.counters.cnps, 0);
  EXPECT_THAT(explainLimit(FabricType::Roce, result), StartsWith("8 B was limited by steps waiting"));
}

TEST(Findings, ATimeoutBelowTheFloorIsInert) {
  // 4.096 us x 2^16 is just above 268 ms.
  const auto count = [](const std::string& exponent) {
    const Scenario scenario = collectiveScenario(2, 1, "8", "NCCL_IB_TIMEOUT: " + exponent);
    return findingsOf(Cluster(scenario)).size();
  };
  EXPECT_EQ(count("15"), 1);
  EXPECT_EQ(count("16"), 0);
}

TEST(Explain, NamesARateLimitAndIgnoresTheWaitForTheStart) {
  const auto sentence = [](const std::string& more) {
    return explainLimit(FabricType::Roce,
                        simulate(flowsScenario(2, "{from: 0, to: 1, size: 16MiB, " + more + "}")));
  };
  EXPECT_THAT(sentence("rate: 10G"), HasSubstr("limited by jobs.0.flows.0.rate (10 Gb/s)"));
  EXPECT_THAT(sentence("start: 10ms"), HasSubstr("(100 Gb/s), busy 100%"));
}

TEST(Explain, NamesCreditsOnALongLink) {
  EXPECT_THAT(explainLimit(FabricType::InfiniBand, simulate(exampleScenario("long-haul-credits"))),
              HasSubstr("limited by credits"));
}

TEST(Findings, BackgroundThatComesTooLateIsNamed) {
  const Scenario scenario =
      collectiveScenario(3, 1, "8", "", {"jobs.1={flows: [{from: 2, to: 0, size: 1M, start: 1s}]}"});
  const Cluster cluster(scenario);
  EXPECT_EQ(findingsOf(cluster, run(cluster)).back().id, "late-background");
}

TEST(Findings, TrafficIsLossyIfOneHopLacksPfc) {
  const auto findings_with = [](const std::string& env, const std::vector<std::string>& settings) {
    const Scenario scenario = collectiveScenario(2, 1, "8", env, settings);
    return findingsOf(Cluster(scenario));
  };
  EXPECT_TRUE(
      findings_with("NCCL_IB_TC: 128", {"hosts.nic.pfc=[4]", "fabric.switch.pfc.priorities=[4]"}).empty());

  const std::vector<Finding> unset = findings_with("", {"hosts.nic.pfc=[4]"});
  ASSERT_EQ(unset.size(), 1);
  EXPECT_EQ(unset[0].id, "lossy-traffic-class");
  EXPECT_EQ(unset[0].key, "jobs.0.env.NCCL_IB_TC");
  EXPECT_THAT(findings_with("NCCL_IB_TC: 106", {"fabric.switch.pfc.priorities=[4]"}).at(0).message,
              HasSubstr("DSCP 26 and priority 3, which has no PFC on the switches"));
}

}  // namespace
}  // namespace fabsim::testing

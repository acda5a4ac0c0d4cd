#include "hwrun/run/placement.hpp"

#include <gmock/gmock.h>

#include "hwrun/probe/wording.hpp"
#include "scenarios/load.hpp"
#include "scenarios/measurements/verbs_jobs.hpp"

namespace fabsim::hwrun {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Scenario scenarioOf(const std::string& hosts, const std::string& jobs = "{collective: reduce, sizes: [1M]}") {
  return parseScenario("hosts: {" + hosts + "}\nfabric: {type: roce, speed: 200G}\njobs: [" + jobs + "]");
}

std::string warningsOf(const Scenario& scenario, const std::vector<RankLocation>& locations) {
  return linesOf(Placement(scenario, locations, false).findings());
}

TEST(Placement, GivesAStepARankForEachGpuAndVerbsItsFirstTwoHosts) {
  Scenario scenario =
      scenarioOf("count: 2, gpus: 2",
                 "{training: {model: llama3-8b, sequence: 1024, batch: {global: 4}}, env: {NCCL_IB_TC: 96}}");
  const RankLocation a{"a", 0b1111}, b{"b", 0b1111};
  EXPECT_EQ(Placement(scenario, {a, a, b, b}, false).rankOf(1, 1), 3);
  EXPECT_THAT(
      [&] {
        warningsOf(scenario, {a, a, b});
      },
      ThrowsMessage<InputError>(HasSubstr("b has 1 and needs 2")));
  const Flow flow = keepFlows(scenario);
  EXPECT_EQ(flow.to.host, 1);
  EXPECT_EQ(flow.traffic_class, 96);
}

TEST(Placement, GivesEachGpuARankHoweverTheLauncherDealsThem) {
  const Scenario scenario = scenarioOf("count: 2, gpus: 2");
  const RankLocation a{"a", 0b1111};
  const RankLocation b{"b", 0b1111};
  const Placement cyclic(scenario, {a, b, a, b}, false);
  EXPECT_EQ(cyclic.rankOf(0, 1), 2);
  EXPECT_EQ(cyclic.rankOf(1, 0), 1);
  EXPECT_TRUE(cyclic.findings().empty());
  const std::vector<RankLocation> uneven{a, a, a, b};
  EXPECT_THAT([&] { warningsOf(scenario, uneven); },
              ThrowsMessage<InputError>(HasSubstr("a has 3 and needs 2, b has 1 and needs 2")));
}

TEST(Placement, WantsTwoCoresAGpuWhetherRanksAreBoundOrNot) {
  const Scenario scenario = scenarioOf("count: 1, gpus: 2");
  EXPECT_EQ(warningsOf(scenario, {{"a", 0b0011}, {"a", 0b1100}}), "");
  EXPECT_THAT(warningsOf(scenario, {{"a", 0b0011}, {"a", 0b0100}}),
              HasSubstr("The 1 cores of rank 1 on a have 2 busy threads"));
  EXPECT_THAT(warningsOf(scenario, {{"a", 0b0111}, {"a", 0b0111}}),
              HasSubstr("The 3 cores of rank 0 on a have 4 busy threads"));
}

TEST(Placement, WarnsOfJobsThatTakeTurnsOnAGpu) {
  const auto beside = [](const std::string& hosts) {
    return warningsOf(scenarioOf("count: 2, gpus: 1",
                                 "{collective: reduce, hosts: 0, sizes: [1M]}, "
                                 "{collective: reduce, sizes: [1M], hosts: " +
                                     hosts + "}"),
                      {{"a", 0xff}, {"b", 0xff}});
  };
  EXPECT_EQ(beside("1"), "");
  EXPECT_THAT(beside("0-1"), HasSubstr("job0 and job1 use one GPU of a."));
}

TEST(Placement, GivesVerbsTheMachinesThatRunGives) {
  Scenario scenario =
      scenarioOf("count: 8, gpus: 1",
                 "{collective: reduce, hosts: 1-2, sizes: [1M]}, {flows: [{from: 4, to: 6, size: 1M}]}");
  const std::vector<int> launched_for = hostsOf(scenario);
  keepFlows(scenario);
  const Placement placement(scenario, {{"a", 1}, {"b", 1}, {"c", 1}, {"d", 1}}, false, launched_for);
  EXPECT_EQ(placement.machineOf(4), "c");
  EXPECT_EQ(placement.machineOf(6), "d");
}

Flow sweptWith(const std::string& env) {
  Scenario scenario = scenarioOf(
      "count: 2, gpus: 1, nics: [{name: mlx5_0, network: storage}, {name: mlx5_10}, {name: mlx5_1}]",
      "{collective: reduce, sizes: [1M], env: {" + env + "}}");
  return keepFlows(scenario);
}

// The forms are those of NCCL's manual.
TEST(Sweep, TakesTheFirstNicOnTheFabricThatNcclMayUse) {
  EXPECT_EQ(sweptWith("").from.nic, 1);
  EXPECT_EQ(sweptWith("NCCL_IB_HCA: mlx5_1").from.nic, 1);
  EXPECT_EQ(sweptWith("NCCL_IB_HCA: '=mlx5_0:1,mlx5_1:1'").to.nic, 2);
  EXPECT_EQ(sweptWith("NCCL_IB_HCA: '^=mlx5_10'").from.nic, 2);
  EXPECT_THAT([] { sweptWith("NCCL_IB_HCA: '^mlx5_1'"); },
              ThrowsMessage<InputError>(HasSubstr("no NIC on the fabric")));
}

// InfiniBand has 4 bits for a service level, 5 for a timeout and 3 for retries.
TEST(Sweep, RefusesWhatAQueuePairCannotHold) {
  EXPECT_EQ(sweptWith("NCCL_IB_SL: 15, NCCL_IB_TIMEOUT: 31").transport, (Transport{15, 31, 7}));
  EXPECT_EQ(sweptWith("NCCL_IB_SL: -1").transport, (Transport{0, 20, 7}));
  EXPECT_THROW(sweptWith("NCCL_IB_SL: 16"), InputError);
  EXPECT_THROW(sweptWith("NCCL_IB_TIMEOUT: 32"), InputError);
  EXPECT_THROW(sweptWith("NCCL_IB_RETRY_CNT: 8"), InputError);
  EXPECT_THROW(sweptWith("NCCL_IB_QPS_PER_CONNECTION: four"), InputError);
}

}  // namespace
}  // namespace fabsim::hwrun

#include <gmock/gmock.h>

#include "tests/support/simulate.hpp"

namespace fabsim::testing {
namespace {

// As a share of the time that one port needs.
double shareOfOnePort(int queue_pairs, std::vector<std::string> settings) {
  settings.insert(settings.begin(),
                  {"hosts.nic.ports=2", "jobs.0.flows.0.qps=" + std::to_string(queue_pairs)});
  return flowMicroseconds(simulate(flowsScenario(2, "{from: 0, to: 1, size: 16MiB}", settings))) /
         wireMicroseconds(16 * kMebibyte, 100);
}

TEST(Bond, AQueuePairUsesOnePort) {
  for (const std::string policy : {"queue-affinity", "layer2", "layer2+3", "layer3+4"})
    EXPECT_NEAR(shareOfOnePort(1, {"hosts.nic.bond={policy: " + policy + "}"}), 1, 0.01) << policy;
}

TEST(Bond, OnlyAHashOfUdpPortsSeparatesQueuePairs) {
  const auto share = [](const std::string& policy) {
    return shareOfOnePort(64, {"fabric.topology=direct", "hosts.nic.bond={policy: " + policy + "}"});
  };
  EXPECT_NEAR(share("layer2"), 1, 0.01);
  EXPECT_NEAR(share("layer2+3"), 1, 0.01);
  // The fuller of two ports has 32 + 4 x 3 of 64 at three standard deviations.
  EXPECT_LT(share("layer3+4"), 44.0 / 64);
}

TEST(Bond, QueueAffinityTakesThePortsInTurn) {
  EXPECT_NEAR(shareOfOnePort(2, {"fabric.topology=direct", "hosts.nic.bond=true"}), 0.5, 0.01);
  EXPECT_NEAR(shareOfOnePort(3, {"fabric.topology=direct", "hosts.nic.bond=true"}), 2.0 / 3, 0.01);
}

TEST(Bond, TheSwitchHashesTheOtherDirectionOnItsOwn) {
  int collisions = 0;
  for (int seed = 1; seed <= 16; ++seed)
    collisions += shareOfOnePort(2, {"hosts.nic.bond=true", "seed=" + std::to_string(seed)}) > 0.9 ? 1 : 0;
  EXPECT_NEAR(collisions, 8, 5);
  EXPECT_NEAR(shareOfOnePort(64, {"hosts.nic.bond=true", "fabric.hash.fields=ip"}), 1, 0.01);
}

TEST(Bond, EachOfTwoLeavesDeliversByItsOwnPort) {
  EXPECT_NEAR(shareOfOnePort(2, {"hosts.nic.bond={leaves: 2}"}), 0.5, 0.01);
}

TEST(Bond, PortsShareTheirSlot) {
  // Sixteen lanes of generation 3 carry 14.4 GB/s.
  EXPECT_NEAR(shareOfOnePort(2, {}), 0.5, 0.01);
  EXPECT_NEAR(shareOfOnePort(2, {"hosts.pcie=gen3x16"}), 12.5 * 4096 / 4178 / 14.4, 0.01);
}

TEST(Bond, AvoidsALeafThatHasLostItsUplinks) {
  const std::vector<std::string> settings{"fabric.topology={leaves: 4, spines: 1}",
                                          "hosts.nic={ports: 2, bond: {leaves: 2}}"};
  for (const std::string leaf : {"leaf0", "leaf1", "leaf2", "leaf3"}) {
    std::vector<std::string> cut = settings;
    cut.push_back("faults=[{link: [" + leaf + ", spine0]}]");
    EXPECT_NEAR(flowMicroseconds(simulate(flowsScenario(4, "{from: 0, to: 3, size: 4MiB, qps: 2}", cut))),
                wireMicroseconds(4 * kMebibyte, 100), 15)
        << leaf;
  }
}

TEST(Bond, OutlivesALeafThatSinglePortsDoNot) {
  const std::vector<std::string> fault{"fabric.topology={leaves: 2, spines: 1}",
                                       "faults=[{link: leaf0, at: 100us}]"};
  EXPECT_EQ(failureOf(simulate(flowsScenario(2, "{from: 0, to: 1, size: 4MiB}", fault))),
            "retries-exhausted jobs.0");
  std::vector<std::string> bonded = fault;
  bonded.emplace_back("hosts.nic={ports: 2, bond: {leaves: 2}}");
  // The bond moves after 100 ms, and the queue pair tries again after its timeout of 268 ms or an eighth
  // more.
  EXPECT_THAT(flowMicroseconds(simulate(flowsScenario(2, "{from: 0, to: 1, size: 4MiB}", bonded))),
              ::testing::AllOf(::testing::Gt(268e3), ::testing::Lt(303e3)));
}

}  // namespace
}  // namespace fabsim::testing

#include <gmock/gmock.h>

#include "cluster.hpp"
#include "models/nccl/binary_tree.hpp"

// Expected layouts are the output of NCCL 2.28.9's own search on synthetic hosts.
namespace fabsim::nccl {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<Connection> networkHops(const Communicator& communicator, int channel) {
  std::vector<Connection> hops;
  for (const int index : communicator.groups[0].rings[channel]) {
    if (communicator.connections[index].network) hops.push_back(communicator.connections[index]);
  }
  return hops;
}

// By rank; -1 at the root.
std::vector<int> parents(const Communicator& communicator, int channel) {
  std::vector<int> parent(communicator.ranks, -1);
  for (const TreeEdge& edge : communicator.groups[0].trees[channel]) {
    parent[communicator.connections[edge.up].from] = communicator.connections[edge.up].to;
  }
  return parent;
}

TEST(Channels, FollowFromTheHostsLinks) {
  struct Row {
    Host host;
    int routes, ring, tree_intra, tree_inter;
    Pattern pattern;
    int channels;
  };
  const std::vector<Row> rows = {
      {a100(8, 8, 200), 8, 24, 30, 24, Pattern::BalancedTree, 16},
      {a100(8, 8, 100), 8, 12, 24, 12, Pattern::BalancedTree, 16},
      {a100(8, 4, 200), 4, 24, 48, 24, Pattern::BalancedTree, 8},
      {a100(8, 1, 200), 1, 24, 48, 24, Pattern::BalancedTree, 2},
      {h100(8, 8, 400), 8, 48, 48, 48, Pattern::PlainTree, 16},
      {withGpusPerSwitch(h100(8, 8, 400), 2), 8, 48, 48, 48, Pattern::BalancedTree, 16},
      {h100(8, 1, 400), 2, 24, 48, 24, Pattern::PlainTree, 4},
      {a100(1, 1, 100), 1, 12, 24, 12, Pattern::PlainTree, 2},
      {a100(1, 1, 200), 1, 24, 48, 24, Pattern::PlainTree, 2},
      {h100(1, 1, 400), 2, 24, 48, 24, Pattern::PlainTree, 4},
  };
  for (const Row& row : rows) {
    SCOPED_TRACE(testing::Message() << "row " << &row - rows.data());
    const Communicator communicator = communicatorOf(cluster(4, row.host));
    const Agreement& agreement = communicator.groups[0].agreement;
    EXPECT_EQ(agreement.ring.routes, row.routes);
    EXPECT_EQ(agreement.ring.inter, row.ring * 1000);
    EXPECT_EQ(agreement.tree.intra, row.tree_intra * 1000);
    EXPECT_EQ(agreement.tree.inter, row.tree_inter * 1000);
    EXPECT_EQ(agreement.tree.pattern, row.pattern);
    EXPECT_EQ(communicator.groups[0].channels, row.channels);
  }
}

TEST(Channels, OfAHostAloneFillItsNvlinks) {
  for (const auto& [host, speed] : {std::pair(a100(8, 8, 200), 20'000), std::pair(h100(8, 8, 400), 30'000)}) {
    const Communicator communicator = communicatorOf(cluster(1, host));
    EXPECT_EQ(communicator.groups[0].channels, 24);
    EXPECT_EQ(communicator.groups[0].agreement.ring.intra, speed);
    EXPECT_EQ(communicator.groups[0].agreement.tree.intra, speed);
    EXPECT_THAT(networkHops(communicator, 0), IsEmpty());
    EXPECT_THAT(parents(communicator, 0), ElementsAre(-1, 0, 1, 2, 3, 4, 5, 6));
  }
}

TEST(Channels, DoubleAgainForFewFastRoutes) { EXPECT_EQ(groupOf(cluster(2, h100(6, 6, 400))).channels, 24); }

TEST(Channels, AreCutByTheMaximumAndThenRepeatedUpToTheMinimum) {
  const Communicator communicator =
      communicatorOf(cluster(2, a100(8, 8, 200), {{"NCCL_MAX_NCHANNELS", "3"}, {"NCCL_MIN_NCHANNELS", "7"}}));
  ASSERT_EQ(communicator.groups[0].channels, 7);
  EXPECT_NE(parents(communicator, 1), parents(communicator, 0));
  for (int channel = 3; channel < 7; ++channel) {
    EXPECT_EQ(parents(communicator, channel), parents(communicator, channel % 3));
  }
}

TEST(Channels, ArePlannedAtTheSpeedOfANicsSlot) {
  Host host = a100(8, 8, 200);
  for (Nic& nic : host.nics) nic.pcie = {3, 16};
  EXPECT_EQ(groupOf(cluster(2, host)).agreement.ring.inter, 12'000);
}

TEST(Channels, AreThoseOfTheWeakestHost) {
  Scenario scenario = cluster(3, a100(8, 8, 200));
  scenario.hosts[1] = a100(8, 8, 100);
  scenario.hosts[2] = a100(8, 4, 200);
  const Communicator communicator = communicatorOf(scenario);
  EXPECT_EQ(communicator.groups[0].channels, 8);
  EXPECT_EQ(communicator.groups[0].agreement.ring.inter, 12'000);
}

TEST(Channels, UseOnlyTheNicsBesideTheJobsGpus) {
  Scenario scenario = cluster(2, a100(8, 8, 200));
  jobOf(scenario).gpus = 4;
  std::set<int> nics;
  for (const Connection& connection : communicatorOf(scenario).connections) {
    if (connection.network) nics.insert({connection.network->from_nic, connection.network->to_nic});
  }
  EXPECT_THAT(nics, ElementsAre(0, 1, 2, 3));
}

TEST(Channels, AreRefusedWhereTheyCannotBeModelled) {
  EXPECT_THAT(refusalOf(cluster(2, a100(17, 1, 100))), HasSubstr("at most 16 GPUs"));
  EXPECT_THAT(refusalOf(cluster(2, a100(1, 0, 100))), HasSubstr("has no NIC"));
  Scenario uneven = cluster(2, a100(8, 8, 200));
  jobOf(uneven).split = {Split::Operator::Mod, 3};
  EXPECT_THAT(refusalOf(uneven), HasSubstr("different sizes"));
}

TEST(Rings, LeaveByTheEntryNicFromTheSiblingGpu) {
  const Communicator communicator = communicatorOf(cluster(4, a100(8, 8, 200)));
  for (int channel = 0; channel < 16; ++channel) {
    const int nic = channel % 8;
    for (const Connection& hop : networkHops(communicator, channel)) {
      EXPECT_EQ(std::pair(hop.network->from_nic, hop.network->to_nic), std::pair(nic, nic));
      EXPECT_EQ(std::pair(hop.from % 8, hop.to % 8), std::pair(nic ^ 1, nic));
      EXPECT_EQ(hop.network->proxy_gpu, hop.from % 8);
    }
  }
}

TEST(Rings, ThatCrossNicsStayOnTheirRailButForTheClosingHopOfAnOddCount) {
  for (const int hosts : {4, 5}) {
    const Communicator communicator = communicatorOf(cluster(hosts, h100(8, 8, 400)));
    for (int channel = 0; channel < 16; ++channel) {
      for (const Connection& hop : networkHops(communicator, channel)) {
        const bool crosses = hosts == 5 && hop.to / 8 == 0;
        EXPECT_EQ(hop.network->to_nic, hop.network->from_nic ^ (crosses ? 1 : 0));
        EXPECT_EQ(hop.network->to_nic, (channel % 8) ^ (hop.to / 8 % 2));
        EXPECT_EQ(hop.network->from_nic, hop.from % 8);
      }
    }
  }
}

TEST(Rings, LeaveThroughPxnWhenNvlinkHasRoom) {
  const Communicator communicator = communicatorOf(cluster(2, h100(8, 8, 200)));
  for (int channel = 0; channel < communicator.groups[0].channels; ++channel) {
    for (const Connection& hop : networkHops(communicator, channel)) {
      EXPECT_EQ(hop.network->from_nic, hop.network->to_nic);
      EXPECT_EQ(hop.network->proxy_gpu, hop.network->from_nic);
      EXPECT_NE(hop.network->proxy_gpu, hop.from % 8);
    }
  }
}

TEST(Rings, FollowNcclCrossNic) {
  const Communicator never = communicatorOf(cluster(4, h100(8, 8, 400), {{"NCCL_CROSS_NIC", "0"}}));
  const Communicator always = communicatorOf(cluster(4, h100(8, 8, 400), {{"NCCL_CROSS_NIC", "1"}}));
  EXPECT_EQ(never.groups[0].agreement.ring.inter, 45'000);
  for (int channel = 0; channel < 8; ++channel) {
    for (const Connection& hop : networkHops(never, channel))
      EXPECT_EQ(std::pair(hop.network->from_nic, hop.network->to_nic), std::pair(channel, channel));
    for (const Connection& hop : networkHops(always, channel))
      EXPECT_EQ(std::pair(hop.network->from_nic, hop.network->to_nic), std::pair((channel + 1) % 8, channel));
  }
}

TEST(Rings, OverTcpHaveNeitherGpudirectNorPxn) {
  Scenario scenario = cluster(2, h100(8, 1, 100));
  scenario.fabric.type = FabricType::Tcp;
  const std::vector<Connection> hops = networkHops(communicatorOf(scenario), 0);
  ASSERT_EQ(hops.size(), 2);
  EXPECT_TRUE(hops[0].network->from_staged && hops[0].network->to_staged);
  EXPECT_EQ(hops[0].network->proxy_gpu, hops[0].from);
}

TEST(Trees, OverSixHostsMirrorEachOther) {
  const Communicator communicator = communicatorOf(cluster(6, a100(1, 1, 200)));
  EXPECT_THAT(parents(communicator, 0), ElementsAre(-1, 2, 4, 2, 0, 4));
  EXPECT_THAT(parents(communicator, 1), ElementsAre(1, 5, 3, 1, 3, -1));
}

TEST(Trees, GiveNoHostOfAnEvenCountChildrenInBoth) {
  for (int hosts = 2; hosts <= 70; hosts += 2) {
    std::vector<std::set<int>> trees_with_children(hosts);
    for (const int tree : {0, 1}) {
      for (int host = 0; host < hosts; ++host) {
        if (const auto parent = parentInTree(tree, host, hosts))
          trees_with_children[parent->host].insert(tree);
      }
    }
    EXPECT_THAT(trees_with_children, Each(testing::SizeIs(1)));
  }
}

TEST(Trees, AttachTheFirstChildToTheSecondGpuOnlyIfBalanced) {
  // Hosts 1 and 3 are the children of host 2, whose chain on channel 0 starts with ranks 16 and 17.
  const std::vector<int> balanced = parents(communicatorOf(cluster(4, a100(8, 8, 200))), 0);
  EXPECT_EQ(std::pair(balanced[8], balanced[24]), std::pair(17, 16));
  const std::vector<int> plain = parents(communicatorOf(cluster(4, h100(8, 8, 400))), 0);
  EXPECT_EQ(std::pair(plain[8], plain[24]), std::pair(16, 16));
}

TEST(Trees, ThatReceiveThroughACpuAreReported) {
  Scenario scenario = cluster(4, withGpusPerSwitch(a100(8, 8, 200), 1));
  jobOf(scenario).gpus = 2;
  EXPECT_THAT(findingIds(scenario), ElementsAre("no-gpudirect"));
  jobOf(scenario).env = {{"NCCL_ALGO", "Ring"}};
  EXPECT_THAT(findingIds(scenario), IsEmpty());
}

TEST(Trees, ThatFitNowhereLeaveOneRouteAndAreReported) {
  const Scenario scenario = cluster(4, withGpusPerSwitch(a100(8, 8, 200), 1));
  EXPECT_EQ(groupOf(scenario).channels, 2);
  EXPECT_THAT(findingIds(scenario), testing::Contains("channel-search-fails"));
}

}  // namespace
}  // namespace fabsim::nccl

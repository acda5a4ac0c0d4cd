#include <gtest/gtest.h>

#include "cluster.hpp"
#include "models/nccl/operation.hpp"

// Expected choices and estimates are the output of NCCL 2.28.9's own tuner on synthetic hosts.
namespace fabsim::nccl {
namespace {

constexpr Bytes gibibytes(std::int64_t n) { return mebibytes(1024 * n); }

// At each power of two from `first` up to, but not including, `end`.
void expectChoice(const Communicator& communicator, Bytes first, Bytes end, const std::string& expected) {
  for (Bytes size = first; size < end; size = size * 2) {
    EXPECT_EQ(labelOf(communicator.groups[0].calls[0].tuner.choose(size)), expected)
        << size.count() << " bytes";
  }
}

TEST(Tuner, OnFourA100Hosts) {
  const Communicator communicator = communicatorOf(cluster(4, a100(8, 8, 200)));
  expectChoice(communicator, Bytes(8), kibibytes(256), "tree/ll");
  expectChoice(communicator, kibibytes(256), mebibytes(32), "tree/ll128");
  expectChoice(communicator, mebibytes(32), mebibytes(256), "ring/ll128");
  expectChoice(communicator, mebibytes(256), gibibytes(32), "ring/simple");
  EXPECT_NEAR(communicator.groups[0].calls[0].tuner.choose(mebibytes(32)).estimate_us, 556.3, 0.05);
  EXPECT_NEAR(communicator.groups[0].calls[0].tuner.choose(mebibytes(256)).estimate_us, 3308.6, 0.05);
}

TEST(Tuner, OnSixteenA100Hosts) {
  const Communicator communicator = communicatorOf(cluster(16, a100(8, 8, 200)));
  expectChoice(communicator, Bytes(8), kibibytes(256), "tree/ll");
  expectChoice(communicator, kibibytes(256), mebibytes(256), "tree/ll128");
  expectChoice(communicator, mebibytes(256), gibibytes(1), "ring/ll128");
  expectChoice(communicator, gibibytes(1), gibibytes(32), "ring/simple");
}

TEST(Tuner, OnH100Hosts) {
  for (const auto& [hosts, nvls_from, ring_from] : {std::tuple(2, 2, 32), {4, 8, 1}, {16, 16, 8}}) {
    const Communicator communicator = communicatorOf(cluster(hosts, h100(8, 8, 400)));
    expectChoice(communicator, Bytes(8), kibibytes(256), "tree/ll");
    expectChoice(communicator, kibibytes(256), mebibytes(nvls_from), "tree/ll128");
    expectChoice(communicator, mebibytes(nvls_from), gibibytes(ring_from), "nvlstree/simple");
    expectChoice(communicator, gibibytes(ring_from), gibibytes(32), "ring/simple");
  }
  EXPECT_NEAR(groupOf(cluster(2, h100(8, 8, 400))).calls[0].tuner.choose(mebibytes(2)).estimate_us, 75.3,
              0.05);
  const Group four = groupOf(cluster(4, h100(8, 8, 400)));
  EXPECT_NEAR(four.calls[0].tuner.choose(mebibytes(8)).estimate_us, 153.3, 0.05);
  EXPECT_NEAR(four.calls[0].tuner.choose(gibibytes(1)).estimate_us, 5813.6, 0.05);
  EXPECT_EQ(std::tuple(four.agreement.nvls.routes, four.agreement.nvls.intra, four.agreement.nvls.inter),
            std::tuple(8, 40'000, 48'000));
}

// Worked out from each release's graph/tuning.cc, for eight heads of 40 GB/s inside and, from 2.19, 48
// outside.
TEST(Tuner, FollowsTheRelease) {
  const auto estimate = [](const std::string& version) {
    Scenario scenario = cluster(4, h100(8, 8, 400), {{"NCCL_ALGO", "NVLSTree"}});
    jobOf(scenario).nccl_version = version;
    return groupOf(scenario).calls[0].tuner.choose(Bytes(1'000'000'000)).estimate_us;
  };
  EXPECT_NEAR(estimate("2.18.3"), 23 + 6 * 19 + 1e6 / (8 * 40 * 0.7 * 4 / 6), 0.01);
  EXPECT_NEAR(estimate("2.20"), 23 + 4 * 14 + 1e6 / (8 * 24 * 5.0 / 6), 0.01);
  EXPECT_NEAR(estimate("2.27"), 25 + 4 * 14 + 1e6 / (8 * 24 * 5.0 / 6), 0.01);
  EXPECT_NEAR(estimate("2.30"), 25 + 4 * 20.9 + 1e6 / (8 * 45.5 * 32 / 62), 0.01);
}

TEST(Tuner, PrefersPatForSmallBlocksAmongManyHosts) {
  const Communicator communicator = communicatorOf(cluster(64, a100(1, 1, 200), {}, Collective::AllGather));
  EXPECT_EQ(labelOf(communicator.groups[0].calls[0].tuner.choose(kibibytes(1))), "pat/simple");
  EXPECT_NEAR(communicator.groups[0].calls[0].tuner.choose(Bytes(18'000)).estimate_us,
              8 + 6 * 14 / 3.5 + 64 * 2.8 + 1, 0.01);
  expectChoice(communicator, gibibytes(1), gibibytes(2), "ring/simple");
}

// ncclNvlsSupported has sums, and minima and maxima of all but float and double.
TEST(Tuner, ChoosesForEachCallOfOneCommunicator) {
  using enum Collective;
  const Scenario scenario = cluster(1, h100(8, 8, 400), {{"NCCL_ALGO", "allgather:ring"}});
  const std::vector<std::pair<CallKind, Algorithm>> choices{
      {{AllReduce}, Algorithm::Nvls},
      {{AllReduce, DataType::Float, 0, Reduction::Average}, Algorithm::Ring},
      {{AllReduce, DataType::Float, 0, Reduction::MinOrMax}, Algorithm::Ring},
      {{AllReduce, DataType::Half, 0, Reduction::MinOrMax}, Algorithm::Nvls},
      {{AllGather}, Algorithm::Ring},
      {{AllToAll}, Algorithm::Peers}};
  std::vector<CallKind> calls(choices.size());
  for (std::size_t i = 0; i < calls.size(); ++i) calls[i] = choices[i].first;
  const Communicator communicator =
      makeCommunicators(scenario, scenario.jobs[0], {{{{0, 1, 2, 3, 4, 5, 6, 7}}, calls}}).front();
  for (const auto& [call, algorithm] : choices)
    EXPECT_EQ(Operation(communicator, call, gibibytes(1)).algorithm(), algorithm);
  EXPECT_THROW(Operation(communicator, {Broadcast}, gibibytes(1)), std::logic_error);
}

TEST(Tuner, KeepsEightBitFloatsOffLongRings) {
  Scenario scenario = cluster(4, h100(8, 8, 400));
  jobOf(scenario).type = DataType::F8e4m3;
  EXPECT_EQ(groupOf(scenario).calls[0].tuner.choose(gibibytes(8)).algorithm, Algorithm::Tree);
}

bool everChoosesLl128(const Scenario& scenario) {
  const Communicator communicator = communicatorOf(scenario);
  for (Bytes size(8); size < gibibytes(1); size = size * 2) {
    if (communicator.groups[0].calls[0].tuner.choose(size).protocol == Protocol::LL128) return true;
  }
  return false;
}

TEST(Tuner, DistrustsLl128WithoutGpudirectUnlessAListAllowsIt) {
  Scenario scenario = cluster(4, h100(1, 1, 100));
  EXPECT_TRUE(everChoosesLl128(scenario));
  scenario.fabric.type = FabricType::Tcp;
  EXPECT_FALSE(everChoosesLl128(scenario));
  jobOf(scenario).env = {{"NCCL_PROTO", "^LL"}};
  EXPECT_TRUE(everChoosesLl128(scenario));
}

TEST(Tuner, DistrustsLl128BetweenGenerations) {
  Scenario scenario = cluster(4, a100(8, 8, 200));
  scenario.hosts[3] = h100(8, 8, 200);
  EXPECT_FALSE(everChoosesLl128(scenario));
}

TEST(Tuner, DistrustsLl128OverPxnBeforeHopper) {
  const Host ampere = withGpusPerSwitch(a100(8, 1, 200), 1);
  EXPECT_FALSE(everChoosesLl128(cluster(4, ampere, {{"NCCL_ALGO", "Ring"}})));
  EXPECT_TRUE(everChoosesLl128(cluster(4, h100(8, 1, 200), {{"NCCL_ALGO", "Ring"}})));
}

}  // namespace
}  // namespace fabsim::nccl

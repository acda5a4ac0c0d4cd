#include <gtest/gtest.h>

#include "cluster.hpp"

// Expected choices and estimates are the output of NCCL 2.28.9's own tuner on synthetic hosts.
namespace fabsim::nccl {
namespace {

constexpr Bytes gibibytes(std::int64_t n) { return mebibytes(1024 * n); }

// At each power of two from `first` up to, but not including, `end`.
void expectChoice(const Communicator& communicator, Bytes first, Bytes end, const std::string& expected) {
  for (Bytes size = first; size < end; size = size * 2) {
    EXPECT_EQ(labelOf(communicator.tuner.choose(size)), expected) << size.count() << " bytes";
  }
}

TEST(Tuner, OnFourA100Hosts) {
  const Communicator communicator = communicatorOf(cluster(4, a100(8, 8, 200)));
  expectChoice(communicator, Bytes(8), kibibytes(256), "tree/ll");
  expectChoice(communicator, kibibytes(256), mebibytes(32), "tree/ll128");
  expectChoice(communicator, mebibytes(32), mebibytes(256), "ring/ll128");
  expectChoice(communicator, mebibytes(256), gibibytes(32), "ring/simple");
  EXPECT_NEAR(communicator.tuner.choose(mebibytes(32)).estimate_us, 556.3, 0.05);
  EXPECT_NEAR(communicator.tuner.choose(mebibytes(256)).estimate_us, 3308.6, 0.05);
}

TEST(Tuner, OnSixteenA100Hosts) {
  const Communicator communicator = communicatorOf(cluster(16, a100(8, 8, 200)));
  expectChoice(communicator, Bytes(8), kibibytes(256), "tree/ll");
  expectChoice(communicator, kibibytes(256), mebibytes(256), "tree/ll128");
  expectChoice(communicator, mebibytes(256), gibibytes(1), "ring/ll128");
  expectChoice(communicator, gibibytes(1), gibibytes(32), "ring/simple");
}

TEST(Tuner, OnH100HostsBelowTheSizesOfNvlsTree) {
  for (const auto& [hosts, nvls_from] : {std::pair(2, 2), std::pair(4, 8), std::pair(16, 16)}) {
    const Communicator communicator = communicatorOf(cluster(hosts, h100(8, 8, 400)));
    expectChoice(communicator, Bytes(8), kibibytes(256), "tree/ll");
    expectChoice(communicator, kibibytes(256), mebibytes(nvls_from), "tree/ll128");
  }
}

TEST(Tuner, OnH100HostsAboveTheSizesOfNvlsTree) {
  const Communicator four = communicatorOf(cluster(4, h100(8, 8, 400)));
  expectChoice(four, gibibytes(1), gibibytes(32), "ring/simple");
  EXPECT_NEAR(four.tuner.choose(gibibytes(1)).estimate_us, 5813.6, 0.05);
  expectChoice(communicatorOf(cluster(16, h100(8, 8, 400))), gibibytes(8), gibibytes(32), "ring/simple");
}

bool everChoosesLl128(const Scenario& scenario) {
  const Communicator communicator = communicatorOf(scenario);
  for (Bytes size(8); size < gibibytes(1); size = size * 2) {
    if (communicator.tuner.choose(size).protocol == Protocol::LL128) return true;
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
  Host ampere = a100(8, 1, 200);
  ampere.gpus_per_pcie_switch = 1;
  EXPECT_FALSE(everChoosesLl128(cluster(4, ampere, {{"NCCL_ALGO", "Ring"}})));
  EXPECT_TRUE(everChoosesLl128(cluster(4, h100(8, 1, 200), {{"NCCL_ALGO", "Ring"}})));
}

}  // namespace
}  // namespace fabsim::nccl

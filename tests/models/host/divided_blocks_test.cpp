#include <gtest/gtest.h>

#include "tests/support/simulate.hpp"

// Thread blocks that trees, CollNet and NVLS divide. In each test one cost is slow, and all others are
// nothing.
namespace fabsim::testing {
namespace {

// The microseconds that each MiB adds to the slowest rank's time, on one channel of H100s.
template <class Change>
double eachMebibyte(int hosts, int gpus, const std::string& env, Change change, Settings settings = {}) {
  settings.insert(settings.begin(), {"hosts.gpu=H100", "jobs.0.iterations=1"});
  const auto time = [&](const std::string& size) {
    Scenario scenario = collectiveScenario(hosts, gpus, size,
                                           "NCCL_MAX_NCHANNELS: 1, NCCL_NVLS_NCHANNELS: 1, " + env, settings);
    for (Host& host : scenario.hosts) {
      Gpu& gpu = host.gpu;
      gpu.load = gpu.host_load = gpu.fence = gpu.warp_copy = gpu.warp_sum = Time();
      gpu.local_copy = gpu.nvls_copy = gigabytesPerSecond(10'000);
      gpu.ll128 = gpu.simple = {nanoseconds(1), nanoseconds(1), gpu.local_copy};
      change(gpu);
    }
    return toMicroseconds(simulate(scenario).jobs.front().point.value().slowest_rank);
  };
  // Both sizes have chunks of the same size.
  return (time("24M") - time("16M")) / 8;
}

const std::string kSimpleTree = "NCCL_ALGO: Tree, NCCL_PROTO: Simple";
const Settings kWithSharp{"fabric.type=infiniband", "hosts.nic=null"};

TEST(DividedBlock, StoresToEveryDestinationThroughOnePort) {
  const auto slow = [](Gpu& gpu) { gpu.local_copy = gpu.simple.copy = gigabytesPerSecond(1); };
  // The middle of a chain stores upwards, downwards and for its user. With two more children that is five.
  // The part that passes data down has all of them but one, and that share of the block. Of a plain copy, its
  // load takes 64 / 264 and each store 200 / 264.
  for (const auto& [hosts, gpus, stores] : {std::tuple(1, 3, 3.0), {4, 1, 4.0}}) {
    const double copies = (64 + 200 * (stores - 1)) / 264 * stores / (stores - 1);
    EXPECT_NEAR(eachMebibyte(hosts, gpus, kSimpleTree, slow) / (copies * kMebibyte / 1000), 1, 0.02);
  }
}

TEST(DividedBlock, WaitsForOneSourceAfterAnother) {
  const auto slow = [](Gpu& gpu) { gpu.warp_sum = microseconds(50); };
  // Eleven warps reduce a chunk of 512 KiB in twelve rounds.
  EXPECT_NEAR(eachMebibyte(1, 3, kSimpleTree, slow) / (2 * 12 * 50), 1, 0.02);
  EXPECT_NEAR(eachMebibyte(4, 1, kSimpleTree, slow) / (2 * 12 * 2 * 50), 1, 0.02);
}

TEST(DividedBlock, GathersEachHeadsPieceInWholeRounds) {
  const auto slow = [](Gpu& gpu) { gpu.warp_copy = microseconds(50); };
  // Seven warps take three rounds for 64 KiB. A head with a parent has five, which take seven for 128 KiB.
  EXPECT_NEAR(eachMebibyte(1, 8, "NCCL_ALGO: NVLS", slow) / (16 * 3 * 50), 1, 0.02);
  EXPECT_NEAR(eachMebibyte(2, 4, "NCCL_ALGO: NVLSTree", slow) / (8 * 7 * 50), 1, 0.02);
}

TEST(DividedBlock, OfCollNetDirectDealsOnlyToTheOtherHeads) {
  const auto slow = [](Gpu& gpu) { gpu.warp_copy = microseconds(50); };
  // Three warps take six rounds for 64 KiB, and three of four pieces are for others.
  EXPECT_NEAR(eachMebibyte(2, 4, "NCCL_COLLNET_ENABLE: 1, NCCL_ALGO: CollNetDirect, NCCL_BUFFSIZE: 524288",
                           slow, kWithSharp) /
                  (12 * 6 * 50),
              1, 0.02);
}

TEST(DividedBlock, WaitsForPcieOnceInEachStepThatUsesANic) {
  const auto slow = [](Gpu& gpu) {
    gpu.warp_copy = microseconds(20);
    gpu.fence = microseconds(100);
  };
  // Seven warps pass 512 KiB down in nineteen rounds, and go on while an eighth fences.
  EXPECT_NEAR(eachMebibyte(2, 2, kSimpleTree, slow) / (2 * (100 + 19 * 20)), 1, 0.02);
}

TEST(DividedBlock, KeepsItsProxyBusyOnlyWithWhatItPosts) {
  // Each host posts a write and a clear-to-send for each chunk of 512 KiB.
  EXPECT_NEAR(eachMebibyte(2, 1, kSimpleTree, [](Gpu&) {}, {"hosts.proxy.post=100us"}) / (2 * 2 * 100), 1,
              0.02);
}

TEST(DividedBlock, InLl128WatchesOneChildAfterAnother) {
  const std::string tree = "NCCL_ALGO: Tree, NCCL_PROTO: LL128";
  const auto slow = [](Gpu& gpu) { gpu.load = microseconds(20); };
  // With two loads each, six warps pass a chunk of 71,040 bytes down in seven passes.
  EXPECT_NEAR(eachMebibyte(4, 1, tree, slow) / (kMebibyte / 71'040 * 7 * 2 * 20), 1, 0.03);
  // Fourteen warps take six passes for 144,000 bytes, and here watch three children.
  EXPECT_NEAR(eachMebibyte(4, 2, tree, slow) / (kMebibyte / 144'000 * 6 * 3 * 2 * 20), 1, 0.03);
}

}  // namespace
}  // namespace fabsim::testing

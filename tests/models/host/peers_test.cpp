#include <gtest/gtest.h>

#include "tests/support/simulate.hpp"

namespace fabsim::testing {
namespace {

// On one channel, with round figures. A thread block copies 128 KiB in 10 us.
template <class Change>
double peerMicroseconds(int hosts, int gpus, const std::string& collective, const std::string& size,
                        int iterations, Change change) {
  Scenario scenario = collectiveScenario(
      hosts, gpus, size, "NCCL_MAX_P2P_NCHANNELS: 1",
      {"jobs.0.collective=" + collective, "jobs.0.iterations=" + std::to_string(iterations)});
  for (Host& host : scenario.hosts) {
    host.gpu.launch = host.gpu.enqueue = host.gpu.enqueue_peer = Time();
    host.gpu.warp_copy = host.gpu.host_load = host.gpu.fence = Time();
    host.gpu.simple.step = host.gpu.simple.hop = Time();
    host.gpu.peer_copy = host.gpu.simple.copy = host.gpu.local_copy = gigabytesPerSecond(13.1072);
    host.proxy.handoff = host.proxy.post = host.proxy.flush = Time();
    change(host.gpu);
  }
  return pointMicroseconds(simulate(scenario));
}

TEST(Peers, LeaveTheirThreadBlockToTheOthersWhileTheyWait) {
  const auto time = [](const std::string& size) {
    return peerMicroseconds(1, 2, "sendrecv", size, 1, [](Gpu& gpu) { gpu.simple.step = microseconds(3); });
  };
  // The send has the block to itself, and then the receive.
  EXPECT_NEAR(time("128K"), 2 * (3 + 10), 0.01);
  // Each copies 32 times 512 KiB, and does a step's other work while the other copies.
  EXPECT_NEAR(time("16M"), 2 * 32 * 40, 10);
}

TEST(Peers, CopyFourKiBAtATimeWithEachWarp) {
  // Nine warps send and nine receive, so 364 KiB take each of them eleven rounds.
  const auto slow_warps = [](Gpu& gpu) { gpu.warp_copy = microseconds(10); };
  EXPECT_NEAR(peerMicroseconds(1, 2, "sendrecv", "364K", 1, slow_warps), 2 * 11 * 10, 0.01);
}

TEST(Peers, CopyToAnotherGpuNoQuickerThanARingsStep) {
  const auto slow_stores = [](Gpu& gpu) { gpu.simple.copy = gigabytesPerSecond(1.31072); };
  EXPECT_NEAR(peerMicroseconds(1, 2, "sendrecv", "128K", 1, slow_stores), 100 + 10, 0.01);
}

TEST(Peers, IdleAFullNvLinkInEachStep) {
  const auto slow_link = [](Gpu& gpu) {
    gpu.nvlink_rate = gigabytesPerSecond(1.31072 / gpu.nvlinks);
    gpu.simple.step = microseconds(100);
  };
  EXPECT_NEAR(peerMicroseconds(1, 2, "sendrecv", "16M", 1, slow_link), 32 * (100 + 400) + 100 + 40, 10);
}

TEST(Peers, ReadHostMemoryTwiceInEachStepOnTheNetwork) {
  // 128 steps, which go on while a warp fences, and at most two more to fill and empty the pipeline.
  const double time =
      peerMicroseconds(2, 1, "scatter", "32M", 1, [](Gpu& gpu) { gpu.host_load = microseconds(4); });
  EXPECT_NEAR(time / (2 * 4 + 10), 129, 1);
}

TEST(Peers, BeginOnlyWhenTheLastSendIsAcknowledged) {
  const auto time = [](int round_trip) {
    return peerMicroseconds(2, 1, "scatter", "2K", 20,
                            [&](Gpu& gpu) { gpu.host_load = microseconds(round_trip); });
  };
  // Eight small sends would fit in the slots, but each waits for the two reads and the fence of the one
  // before.
  EXPECT_NEAR((time(200) - time(100)) / 100, 3, 0.15);
}

TEST(Peers, FenceLongestBesideSevenOtherGpus) {
  const auto time = [](int gpus, int fence) {
    return peerMicroseconds(2, gpus, "sendrecv", "256K", 20,
                            [&](Gpu& gpu) { gpu.fence = microseconds(fence); });
  };
  EXPECT_NEAR(time(1, 700) - time(1, 1400), 0, 0.01);
  // Each send to the next host waits for the one before, and so for its fence. Those within a host do not.
  EXPECT_GT(time(8, 1400) - time(8, 700), 700 / 8.0);
}

double sendRecvGigabytes(const std::string& hosts, const std::string& speed, const std::string& job) {
  const SimulationResult result =
      simulate(parseScenario("hosts: {" + hosts + "}\nfabric: {type: roce, speed: " + speed +
                             "}\njobs: [{collective: sendrecv, sizes: [64M], " + job + "}]\n"));
  return 64 * kMebibyte / pointMicroseconds(result) / 1000;
}

// Measured in https://github.com/NVIDIA/nccl/issues/1272, on Slingshot.
TEST(Peers, LoseAQuarterOfANicWithOneChannel) {
  const auto gigabytes = [](const std::string& version) {
    return sendRecvGigabytes("count: 8, gpu: GH200, nics: 4", "200G", "nccl_version: " + version);
  };
  EXPECT_NEAR(gigabytes("2.20.5") / 18.3, 1, 0.2);
  EXPECT_NEAR(gigabytes("2.19.4") / 24.2, 1, 0.1);
}

// Measured in https://github.com/NVIDIA/nccl/issues/2409.
TEST(Peers, SlowDownWhenEachMessageIsCutOverEightQueuePairs) {
  const auto gigabytes = [](const std::string& split) {
    return sendRecvGigabytes("count: 2, gpu: H100, nic: {mtu: 9000}", "400G",
                             "gpus: 1, nccl_version: '2.30', env: {NCCL_IB_HCA: '=mlx5_0', "
                             "NCCL_IB_QPS_PER_CONNECTION: 8, NCCL_IB_SPLIT_DATA_ON_QPS: " +
                                 split + "}");
  };
  EXPECT_NEAR(gigabytes("1") / gigabytes("0") / (29.6 / 48.4), 1, 0.2);
}

}  // namespace
}  // namespace fabsim::testing

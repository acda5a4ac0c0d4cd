#include <gtest/gtest.h>

#include "tests/support/simulate.hpp"

namespace fabsim::testing {
namespace {

const std::string kRingSimple = "NCCL_ALGO: Ring, NCCL_PROTO: Simple";

// Round figures in place of the catalogue's, so that expected times can be added up by hand.
Scenario withRoundTimings(Scenario scenario, double copy_gigabytes = 1000) {
  for (Host& host : scenario.hosts) {
    host.gpu.launch = microseconds(10);
    host.gpu.nvlink_rate = gigabytesPerSecond(20);
    host.gpu.dispatch = host.gpu.load = host.gpu.host_load = host.gpu.fence = Time();
    host.gpu.warp_copy = host.gpu.warp_sum = Time();
    host.gpu.local_copy = gigabytesPerSecond(10'000);
    host.gpu.read_efficiency = 1;
    host.gpu.enqueue = microseconds(5);
    host.gpu.enqueue_peer = microseconds(1);
    host.gpu.ll = host.gpu.ll128 =
        host.gpu.simple = {nanoseconds(100), microseconds(1), gigabytesPerSecond(copy_gigabytes)};
    host.proxy = {microseconds(2), nanoseconds(10), microseconds(5), gigabytesPerSecond(1000)};
  }
  return scenario;
}

template <class Change>
Scenario withGpus(Scenario scenario, Change change) {
  for (Host& host : scenario.hosts) change(host.gpu);
  return scenario;
}

double busGigabytes(const SimulationResult& result) {
  const Point point = result.jobs.front().point.value();
  return static_cast<double>(point.size.count()) * point.bus_factor / pointMicroseconds(result) / 1000;
}

TEST(Kernels, ASmallRingTakesALaunchAndAHopForEachStep) {
  // 2 (8 - 1) hops, and a load before each and after the last. Only the last step's own work delays anything.
  const auto time = [](const std::string& protocol) {
    return pointMicroseconds(simulate(withGpus(
        withRoundTimings(collectiveScenario(1, 8, "128", "NCCL_ALGO: Ring, NCCL_PROTO: " + protocol)),
        [](Gpu& gpu) {
          gpu.load = nanoseconds(500);
          gpu.dispatch = microseconds(3);
        })));
  };
  EXPECT_NEAR(time("LL"), 10 + 14 * 1.0 + 15 * 0.5 + 0.1, 0.02);
  // Its 2048 bytes take another 8.5 ns on each link, within the loads.
  EXPECT_NEAR(time("LL128"), 10 + 3 + 14 * 1.0 + 15 * 2 * 0.5 + 0.1, 0.02);
}

TEST(Kernels, NobodyWaitsForAnEmptyMessage) {
  // The only chunk reaches its ranks for the last time after 7 to 14 hops, and each then has 7 to 0 empty
  // steps to go.
  const Scenario scenario = withRoundTimings(
      collectiveScenario(1, 8, "8", "NCCL_ALGO: Ring, NCCL_PROTO: LL", {"jobs.0.iterations=1"}));
  EXPECT_NEAR(pointMicroseconds(simulate(scenario)), 10 + 10.5 * 1.0 + (1 + 3.5) * 0.1, 0.02);
}

TEST(Kernels, OldReleasesFillARingsFirstChunk) {
  // Before 2.20, 512 bytes are less than a pass of the fewest threads, and so one chunk as 8 bytes are.
  const auto time = [](const std::string& size, const std::string& version) {
    return pointMicroseconds(simulate(
        withRoundTimings(collectiveScenario(1, 8, size, "NCCL_ALGO: Ring, NCCL_PROTO: LL",
                                            {"jobs.0.iterations=1", "jobs.0.nccl_version=" + version}))));
  };
  EXPECT_NEAR(time("512", "2.19"), time("8", "2.19"), 0.1);
  EXPECT_NEAR(time("512", "2.20"), 10 + 14 * 1.0 + 0.1, 0.1);
}

TEST(Kernels, OneProcessEnqueuesForItsGpusInTurn) {
  const auto period = [](const std::string& collective) {
    return pointMicroseconds(simulate(withRoundTimings(collectiveScenario(
        1, 8, "1K", "", {"jobs.0.gpus_per_process=8", "jobs.0.collective=" + collective}))));
  };
  EXPECT_NEAR(period("all_reduce"), 8 * 5, 0.01);
  EXPECT_NEAR(period("alltoall"), 8 * (5 + 16 * 1), 0.01);
}

TEST(Kernels, TheThreadsOfAProcessEnqueueAtOnce) {
  EXPECT_NEAR(
      pointMicroseconds(simulate(withRoundTimings(collectiveScenario(
          1, 8, "1K", "",
          {"jobs.0.gpus_per_process=8", "jobs.0.threads_per_process=2", "jobs.0.collective=alltoall"})))),
      4 * (5 + 16 * 1), 0.01);
}

TEST(Kernels, NvLinksBoundALargeRing) {
  const Scenario scenario = withRoundTimings(collectiveScenario(1, 8, "2G", kRingSimple));
  EXPECT_NEAR(busGigabytes(simulate(scenario)), 12 * 20, 3);
}

TEST(Kernels, NvLinksIdleWhileAllChannelsDoAStepsOwnWork) {
  // 24 channels each send a slice of 1 MiB.
  const double sending_us = 24 * kMebibyte / 240 / 1000;
  const Scenario scenario = withGpus(withRoundTimings(collectiveScenario(1, 8, "1536M", kRingSimple)),
                                     [](Gpu& gpu) { gpu.simple.step = microseconds(20); });
  EXPECT_NEAR(busGigabytes(simulate(scenario)), 240 * sending_us / (sending_us + 20), 3);
}

TEST(Kernels, AStepThatStaysInItsGpuCopiesAtTheLocalRate) {
  // Of an allgather's two turns on two ranks, the second only copies out what came.
  const Scenario scenario =
      withGpus(withRoundTimings(collectiveScenario(1, 2, "2000000", kRingSimple + ", NCCL_MAX_NCHANNELS: 1",
                                                   {"jobs.0.collective=all_gather"}),
                                10),
               [](Gpu& gpu) { gpu.local_copy = gigabytesPerSecond(50); });
  EXPECT_NEAR(pointMicroseconds(simulate(scenario)), 10 + 100 + 20 + 4 * 0.1, 0.1);
}

TEST(Kernels, AFenceCostsOnlyBetweenHosts) {
  // A tree of two ranks takes three steps one after another. All use a NIC, and two of them send.
  const auto added = [](int hosts, const std::string& protocol, const std::string& model) {
    const Scenario scenario =
        withRoundTimings(collectiveScenario(hosts, 2 / hosts, "8", "NCCL_ALGO: Tree, NCCL_PROTO: " + protocol,
                                            {"hosts.gpu=" + model, "jobs.0.iterations=1000"}));
    const auto time = [&](Time fence) {
      return pointMicroseconds(simulate(
          withGpus(scenario, [&](Gpu& gpu) { (protocol == "Simple" ? gpu.fence : gpu.host_load) = fence; })));
    };
    return time(microseconds(3)) - time(Time());
  };
  EXPECT_NEAR(added(2, "Simple", "A100"), 3 * 3, 0.1);
  EXPECT_NEAR(added(2, "LL128", "H100"), 2 * 3, 0.1);
  EXPECT_NEAR(added(2, "LL128", "A100"), 0, 0.01);
  EXPECT_NEAR(added(1, "Simple", "A100"), 0, 0.01);
}

TEST(Kernels, ASystemFenceGrowsWithTheGpusOfAHost) {
  for (const int gpus : {1, 2, 8}) {
    const Scenario scenario = withRoundTimings(collectiveScenario(
        2, gpus, "8", "NCCL_ALGO: Tree, NCCL_PROTO: LL128", {"hosts.gpu=H100", "jobs.0.iterations=1000"}));
    const auto time = [&](Time fence) {
      return pointMicroseconds(simulate(withGpus(scenario, [&](Gpu& gpu) { gpu.fence = fence; })));
    };
    // The data crosses the network twice.
    EXPECT_NEAR(time(microseconds(14)) - time(microseconds(7)), 2 * (gpus - 1), 0.1) << gpus;
  }
}

// measurements/one-gpu-timings: a block copies 48.9 GB/s, but 38.8 from two sources and 27.6 to two places.
TEST(Kernels, EachSourceAndDestinationSlowsAStep) {
  const auto gigabytes = [](const std::string& collective) {
    const auto time = [&](const std::string& size) {
      return pointMicroseconds(simulate(
          withGpus(withRoundTimings(collectiveScenario(1, 3, size, kRingSimple + ", NCCL_MAX_NCHANNELS: 1",
                                                       {"jobs.0.collective=" + collective})),
                   [](Gpu& gpu) {
                     gpu.local_copy = gigabytesPerSecond(48.9);
                     gpu.nvlink_rate = gigabytesPerSecond(1000);
                   })));
    };
    return 128 * kMebibyte / (time("256M") - time("128M")) / 1000;
  };
  EXPECT_NEAR(gigabytes("reduce") / 38.8, 1, 0.03);
  EXPECT_NEAR(gigabytes("broadcast") / 27.6, 1, 0.03);
}

TEST(Kernels, FlagsTakeTheirShareOfNvLink) {
  const auto bus = [](const std::string& protocol) {
    return busGigabytes(simulate(
        withRoundTimings(collectiveScenario(1, 8, "512M", "NCCL_ALGO: Ring, NCCL_PROTO: " + protocol))));
  };
  EXPECT_NEAR(bus("LL"), 240.0 / 2, 2);
  EXPECT_NEAR(bus("LL128"), 240.0 * 15 / 16, 4);
}

TEST(Kernels, ThreadBlocksBoundARingWithFewChannels) {
  // Each rank copies 2n - 2 chunks to the next in a loop, as bus bandwidth counts them.
  const SimulationResult result =
      simulate(withRoundTimings(collectiveScenario(1, 8, "1G", kRingSimple + ", NCCL_MAX_NCHANNELS: 2"), 10));
  EXPECT_NEAR(busGigabytes(result), 2 * 10, 0.1);
  EXPECT_EQ(result.observed.busiest.front().resource, Resource::Channel);
}

TEST(Kernels, FlagsLetAMessageCutThroughAChain) {
  // One chunk along a chain of eight GPUs, which takes 100 us to copy. With flags each hop adds a pass
  // of 38.4.
  const auto once = [](const std::string& protocol) {
    return pointMicroseconds(simulate(
        withRoundTimings(collectiveScenario(1, 8, "100000", "NCCL_MAX_NCHANNELS: 1, NCCL_PROTO: " + protocol,
                                            {"jobs.0.collective=broadcast", "jobs.0.iterations=1"}),
                         1)));
  };
  // nccl-tests prints the mean over ranks, and the mean rank is 3.5 hops from the root. The last of
  // the eight copies to no other GPU.
  EXPECT_NEAR(once("LL128"), 10 + 100.1 + 3.5 * (1 + 38.4) - 38.4 / 8, 0.1);
  EXPECT_NEAR(once("Simple"), 10 + 4.5 * 100.1 + 3.5 * 1 - 100.0 / 8, 0.1);
}

TEST(Proxies, SimpleWaitsForTheProxyAndBeforeHopperForAFlush) {
  // A tree of two hosts crosses the network twice, one crossing after the other.
  const auto time = [](const std::string& protocol, const std::string& gpu) {
    return pointMicroseconds(
        simulate(withRoundTimings(collectiveScenario(2, 1, "8", "NCCL_ALGO: Tree, NCCL_PROTO: " + protocol,
                                                     {"hosts.gpu=" + gpu, "jobs.0.iterations=1000"}))));
  };
  const double crossing = 2 + 0.01 + 0.3 + 0.5 + 0.3 + 2 * (0.035 + 0.1);
  EXPECT_NEAR(time("LL", "A100"), 10 + 2 * crossing + 3 * 0.1, 0.1);
  EXPECT_NEAR(time("Simple", "H100") - time("LL", "H100"), 2 * 2, 0.1);
  EXPECT_NEAR(time("Simple", "A100") - time("Simple", "H100"), 2 * 5, 0.1);
}

TEST(Proxies, ALargeRingFillsTheLink) {
  const double goodput = 25.0 * 4096 / 4178;
  const double bus = busGigabytes(simulate(withRoundTimings(collectiveScenario(4, 1, "128M", kRingSimple))));
  EXPECT_GT(bus, 0.98 * goodput);
  EXPECT_LT(bus, goodput);
}

TEST(Proxies, ALargeRingGoesNoFasterThanNicsCanReadItsGpus) {
  const Scenario scenario = withGpus(withRoundTimings(collectiveScenario(4, 1, "128M", kRingSimple)),
                                     [](Gpu& gpu) { gpu.read_efficiency = 0.5; });
  EXPECT_NEAR(busGigabytes(simulate(scenario)) / (0.5 * 32 * 128 / 130 * 256 / 280), 0.99, 0.01);
}

TEST(Proxies, TheBufferBoundsAConnectionToOneWindowARoundTrip) {
  // Eight slots of 8 KiB each wait for a clear-to-send, across 2 x 2 x 10 km.
  const Scenario scenario = withRoundTimings(
      collectiveScenario(2, 1, "16M", "NCCL_PROTO: Simple, NCCL_MAX_NCHANNELS: 1, NCCL_BUFFSIZE: 65536",
                         {"jobs.0.collective=broadcast", "jobs.0.iterations=1", "fabric.cable.host=10000m",
                          "hosts.nic.pfc=[]"}));
  const double round_trip_us = 4 * 50.6 + 2 * (0.3 + 0.5 + 0.3) + 0.5 + 5 + 2 * 2;
  EXPECT_NEAR(pointMicroseconds(simulate(scenario)) / (256 * round_trip_us), 1, 0.01);
}

TEST(Proxies, QueuePairsSpreadAConnectionOverUplinks) {
  // Two 100G uplinks under 200G NICs. One queue pair has one of them; split over 64, a message uses both.
  const auto bus = [](const std::string& env) {
    return busGigabytes(simulate(withRoundTimings(
        collectiveScenario(2, 1, "64M", kRingSimple + ", NCCL_MAX_NCHANNELS: 1" + env,
                           {"fabric.speed=100G", "hosts.overrides=[{hosts: all, speed: 200G}]",
                            "fabric.topology={leaves: 2, spines: 2}"}))));
  };
  const double one_link = 12.5 * 4096 / 4178;
  EXPECT_NEAR(bus("") / one_link, 0.975, 0.025);
  EXPECT_GT(bus(", NCCL_IB_QPS_PER_CONNECTION: 64, NCCL_IB_SPLIT_DATA_ON_QPS: 1") / one_link, 1.4);
  EXPECT_GT(bus(", NCCL_IB_QPS_PER_CONNECTION: 64") / one_link, 1.05);
}

TEST(Flows, ARepeatingFlowTakesItsShareInTheBackground) {
  // 1 MiB each 200 us leaves the measured flow the rest of the receiver's link.
  Scenario scenario =
      flowsScenario(3, "{from: 1, to: 0, size: 32MiB}", {"fabric.switch.pfc={xoff: 61440, xon: 49152}"});
  Flow burst{{2, 0}, {0, 0}, mebibytes(1), 0, 1, Time(), std::nullopt, microseconds(200), 0, {0, 14, 7}};
  scenario.jobs.push_back({"bursts", "jobs.1", FlowsJob{{burst}}});
  const double left = 1 - wireMicroseconds(kMebibyte, 100) / 200;
  EXPECT_NEAR(flowMicroseconds(simulate(scenario)) * left / wireMicroseconds(32 * kMebibyte, 100), 1, 0.02);
}

}  // namespace
}  // namespace fabsim::testing

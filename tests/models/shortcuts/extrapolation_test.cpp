#include "models/shortcuts/extrapolation.hpp"

#include "tests/support/agreement.hpp"

namespace fabsim::testing {
namespace {

TEST(Shortcuts, AHugeRingTakesItsWireTimeAtLittleCost) {
  const Scenario scenario = collectiveScenario(4, 1, "64G", kSimpleRing, {"fabric.speed=25G"});
  const RunResult result = run(Cluster(scenario), shortcutOptions());
  // Each host sends 2 (n - 1) / n of the buffer, and its link only idles briefly between loops.
  EXPECT_NEAR(pointMicroseconds(result.simulations.front()) / wireMicroseconds(1.5 * 65536 * kMebibyte, 25),
              1.01, 0.01);
  EXPECT_LT(result.events, 500'000);
}

TEST(Shortcuts, TenTimesTheBytesCostNoMore) {
  const auto eventsOf = [](const std::string& size) {
    return run(Cluster(collectiveScenario(4, 1, size, "NCCL_ALGO: Tree")), shortcutOptions()).events;
  };
  EXPECT_LT(eventsOf("10G"), 2 * eventsOf("1G"));
}

TEST(Shortcuts, SomeHopsOfARingStandForAll) {
  const Extent extent =
      expectAgreement(collectiveScenario(16, 4, "4M", "NCCL_ALGO: Ring"), 0.02).extent.value();
  EXPECT_EQ(extent.unit, Extent::Unit::Hops);
  EXPECT_EQ(extent.whole, 2 * (16 * 4 - 1));
}

TEST(Shortcuts, ChannelsAreGivenTimeToDriftApart) {
  const Settings settings{"hosts.gpu=H100", "fabric={type: infiniband, speed: 400G}",
                          "jobs.0.nccl_version='2.18'"};
  expectAgreement(collectiveScenario(2, 1, "2G", "", settings), 0.03,
                  shortcutOptions(Fidelity::Auto, 6'000'000));
}

// The slow host's link idles 4% of a long all-to-all, but less of the short ones that stand for it.
TEST(Shortcuts, SomeChunksOfSendsAndReceivesStandForAll) {
  for (const std::string collective : {"alltoall", "sendrecv"}) {
    const Settings settings{"jobs.0.collective=" + collective, "jobs.0.iterations=3",
                            "hosts.overrides=[{hosts: 1, speed: 100G}]"};
    EXPECT_EQ(expectAgreement(collectiveScenario(4, 1, "256M", "", settings), 0.04,
                              shortcutOptions(Fidelity::Auto, 2'000'000))
                  .extent.value()
                  .unit,
              Extent::Unit::Chunks)
        << collective;
  }
}

TEST(Shortcuts, OneSlowHostSlowsTheWholeRing) {
  expectAgreement(collectiveScenario(64, 1, "16M", kSimpleRing,
                                     {"hosts.overrides=[{hosts: 5, speed: 10G}]", "jobs.0.iterations=2"}),
                  0.03, shortcutOptions(Fidelity::Auto, 2'000'000));
}

TEST(Shortcuts, RanksThatEndEarlyCountAsInPackets) {
  const Settings settings{"hosts={gpu: H100, nics: 1, overrides: [{hosts: 6, speed: 100G}]}",
                          "fabric={type: infiniband, speed: 400G}", "jobs.0.iterations=1"};
  expectAgreement(collectiveScenario(8, 8, "32M", "NCCL_ALGO: Ring", settings), 0.03);
}

TEST(Shortcuts, RanksFarFromALongLinkEndEarlyOnlyOnce) {
  const Settings settings{
      "fabric={speed: 200G, routing: static, cable: {uplink: 5km}, topology: {leaves: 8, spines: 16}}"};
  expectAgreement(
      collectiveScenario(16, 4, "2M", std::string(kSimpleRing) + ", NCCL_MAX_NCHANNELS: 4", settings), 0.03,
      shortcutOptions(Fidelity::Auto, 2'000'000));
}

TEST(Shortcuts, ARingWithEmptyChunksIsShortenedToo) {
  for (const std::string size : {"8", "128"}) {
    SCOPED_TRACE(size);
    EXPECT_TRUE(expectAgreement(collectiveScenario(17, 8, size, "NCCL_ALGO: Ring, NCCL_PROTO: LL")).extent);
  }
}

// A fence paces full chunks, but not a lone one.
TEST(Shortcuts, EmptyChunksThatChangeTheOthersPaceAreSimulatedIfAffordable) {
  const Scenario scenario =
      collectiveScenario(17, 8, "8", "NCCL_ALGO: Ring, NCCL_PROTO: LL128", {"hosts.gpu=H100"});
  EXPECT_GT(simulate(scenario, shortcutOptions(Fidelity::Auto, 100'000)).shortcuts.error, 0.05);
  EXPECT_FALSE(expectAgreement(scenario, 0.03, shortcutOptions(Fidelity::Auto, RunOptions().budget)).extent);
}

TEST(Shortcuts, BackToBackBroadcastsDoNotBeatTheirLink) {
  const Settings settings{"hosts={gpu: H100, nics: 1}", "fabric={type: infiniband, speed: 400G}",
                          "jobs.0.collective=broadcast"};
  EXPECT_GT(pointMicroseconds(simulate(collectiveScenario(8, 8, "64M", "NCCL_BUFFSIZE: 1048576", settings),
                                       shortcutOptions())),
            64 * kMebibyte * 8 / 400e3);
}

TEST(Shortcuts, TheyHoldBesideNeighboursAndFaults) {
  for (const std::string cause :
       {"jobs.1={flows: [{from: 0, to: 1, size: 8}]}", "jobs.1={flows: [{from: 2, to: 1, size: 64GiB}]}",
        "faults=[{nic: 'host1:0', at: 1ms, for: 5ms}]", "faults=[{link: 'host1:0', speed: 100G, at: 8ms}]"}) {
    SCOPED_TRACE(cause);
    const Scenario scenario =
        collectiveScenario(3, 1, "128M", "NCCL_ALGO: Tree, NCCL_PROTO: Simple, NCCL_BUFFSIZE: 1048576",
                           {cause, "jobs.0.iterations=8"});
    EXPECT_TRUE(expectAgreement(scenario, 0.035, shortcutOptions(Fidelity::Auto, 400'000)).extent);
  }
}

TEST(Shortcuts, WhatComesLateOrNowAndThenIsNotTakenForSteady) {
  const std::string variables = std::string(kSimpleRing) + ", NCCL_BUFFSIZE: 1048576";
  const Scenario quiet = collectiveScenario(4, 1, "64M", variables, {"jobs.0.iterations=10"});
  const std::string after_the_end = std::to_string(10.05 * pointMicroseconds(simulate(quiet))) + "us";
  for (const Settings& settings : std::vector<Settings>{
           {"jobs.0.iterations=10", "faults=[{nic: 'host1:0', for: 1s, at: " + after_the_end + "}]"},
           {"jobs.0.iterations=10", "jobs.1={flows: [{from: 2, to: 1, size: 128MiB, every: 1s}]}"},
           {"jobs.0.iterations=2", "jobs.0.collective=sendrecv", "jobs.0.env={}", "hosts.count=8",
            "faults=[{nic: 'host1:0', at: 1ms, for: 20ms}]"}}) {
    SCOPED_TRACE(settings[1]);
    expectAgreement(collectiveScenario(4, 1, "64M", variables, settings));
  }
}

TEST(Shortcuts, AFaultAtTheHeadOfALongChainShowsOnlyInLaterIterations) {
  const Settings settings{"jobs.0.collective=broadcast", "faults=[{link: 'host0:0', speed: 25G, at: 300us}]"};
  expectAgreement(collectiveScenario(64, 1, "512K", "NCCL_PROTO: LL, NCCL_MIN_NCHANNELS: 4", settings), 0.05,
                  shortcutOptions(Fidelity::Auto, 100'000));
}

TEST(Shortcuts, ATreeIsGivenTimeToMeetItselfOnTheWayDown) {
  const Settings settings{"fabric.speed=100G", "jobs.0.iterations=2"};
  expectAgreement(
      collectiveScenario(64, 1, "6M", "NCCL_ALGO: Tree, NCCL_PROTO: LL128, NCCL_IB_QPS_PER_CONNECTION: 4",
                         settings),
      0.03, shortcutOptions(Fidelity::Auto, 1'000'000));
}

// Every fourth iteration of this chain takes little over half as long as the others.
TEST(Shortcuts, AChainIsWatchedForLongerThanItsCycle) {
  const Scenario scenario = parseScenario(
      "{hosts: {count: 16, gpu: H100, gpus: 4}, fabric: {type: infiniband, speed: 200G, topology: {leaves: "
      "4, spines: 8}},"
      " jobs: [{collective: broadcast, env: {NCCL_IB_QPS_PER_CONNECTION: 4}, iterations: 5, sizes: [96M]}]}");
  RunOptions options;
  options.fidelity = Fidelity::Auto;
  expectAgreement(scenario, 0.03, options);
}

TEST(Shortcuts, AJobThatLuckDecidesIsSimulatedExactlyIfAffordable) {
  const Scenario scenario = parseScenario(
      "{seed: 7422, hosts: {count: 4, gpu: H100}, fabric: {speed: 400G, topology: {leaves: 4, spines: 8, "
      "wiring: block}},"
      " jobs: [{collective: all_reduce, env: {NCCL_ALGO: Ring}, iterations: 8, sizes: [64M]}]}");
  EXPECT_EQ(expectAgreement(scenario, 0.015, shortcutOptions(Fidelity::Auto, 2'000'000)).burst, Bytes());
}

TEST(Shortcuts, OneRailOfATreeDoesNotStandForAllOnceItHasHadACnp) {
  const Scenario scenario = collectiveScenario(
      5, 8, "128M", "NCCL_ALGO: Tree",
      {"hosts.nic.congestion_control=dcqcn", "hosts.gpu=H100", "fabric.speed=400G", "jobs.0.iterations=2"});
  const SimulationResult result = simulate(scenario, shortcutOptions(Fidelity::Auto, 2'000'000));
  ASSERT_GT(result.observed.counters.cnps, 0);
  EXPECT_EQ(result.shortcuts.rails, Shortcuts().rails);
}

TEST(Shortcuts, CountersAreThoseOfTheWholeJob) {
  const Scenario scenario =
      collectiveScenario(4, 1, "128M", "NCCL_ALGO: Tree, NCCL_PROTO: Simple, NCCL_BUFFSIZE: 1048576",
                         {"jobs.1={flows: [{from: 0, to: 1, size: 8}]}", "jobs.0.iterations=4"});
  RunOptions options = shortcutOptions(Fidelity::Auto, 250'000);
  options.port_counters = true;
  const SimulationResult result = simulate(scenario, options);
  ASSERT_TRUE(result.shortcuts.extent);
  // Each of a tree's three edges carries the buffer both ways, over two links.
  const double bytes = 4 * 3 * 2 * 2 * 128 * kMebibyte;
  EXPECT_NEAR(static_cast<double>(result.observed.counters.packet_hops) * 4096 / bytes, 1, 0.1);
  double counted = 0;
  for (const PortCounter& counter : result.telemetry.counters)
    counted += counter.name == "tx_prio0_bytes" ? static_cast<double>(counter.value) : 0;
  EXPECT_NEAR(counted / bytes, 1, 0.1);
}

// The first iterations are a tenth quicker than the later ones, whose rates DCQCN has lowered meanwhile.
TEST(Shortcuts, RatesThatStillFallKeepTheRunGoing) {
  const Scenario scenario = parseScenario(
      "{hosts: {count: 4, gpu: H100, overrides: [{hosts: 0, speed: 200G}]}, fabric: {speed: 400G},"
      " jobs: [{collective: all_reduce, sizes: [96M]}]}");
  EXPECT_GT(
      simulate(scenario, shortcutOptions(Fidelity::Auto, 2'000'000)).jobs.front().point.value().iterations,
      10);
}

// Only operations that outlast NCCL's buffers build the queues for which DCQCN holds them back.
TEST(Shortcuts, WhatRatesCostOnceTheyBindIsNotTakenForASlope) {
  RunOptions options = shortcutOptions(Fidelity::Auto, 1'000'000);
  options.port_counters = true;  // so that no rail's luck is added
  const RunResult result =
      run(Cluster(collectiveScenario(8, 4, "128M, 2G", "NCCL_ALGO: NVLSTree",
                                     {"hosts.nic.congestion_control=dcqcn", "hosts.gpu=H100",
                                      "fabric.speed=400G", "jobs.0.iterations=4"})),
          options);
  ASSERT_GT(result.simulations.back().observed.counters.cnps, 0);
  // It is no slower than its sixteen parts would be, one after another. Its NICs send 2 (8 - 1) / 8 of it.
  EXPECT_GT(pointMicroseconds(result.simulations.back()), wireMicroseconds(512 * kMebibyte, 400) * 1.75);
  EXPECT_LT(pointMicroseconds(result.simulations.back()),
            16.1 * pointMicroseconds(result.simulations.front()));
}

TEST(Shortcuts, ASlopeThatNoiseHidesIsNotTakenForFlat) {
  // Two trials that luck made equally long, of which the second has a quarter of the whole.
  const Finishes each{microseconds(1000), microseconds(1000)};
  const auto wholeWith = [&](double noise) {
    const std::vector<Estimate> periods{{each, noise}, {each, noise}};
    return toMicroseconds(periodOfWhole(periods, {Extent::Unit::Loops, 32, 128}).period.mean);
  };
  EXPECT_NEAR(wholeWith(0), 1000, 1);
  EXPECT_NEAR(wholeWith(10), 4000, 10);
}

// On 32 ranks, one loop of 63 turns has as many steps as seven loops that are cut to nine turns.
TEST(Shortcuts, AWholeRingIsNoTrialForFewerHopsOfALargerOne) {
  const Scenario scenario = collectiveScenario(
      4, 8, "2M", std::string(kSimpleRing) + ", NCCL_BUFFSIZE: 131072, NCCL_MAX_NCHANNELS: 1");
  const Cluster cluster(scenario);
  const CollectiveCall whole = callOn(cluster.communicator(0), mebibytes(2));
  const CollectiveCall part =
      partOf(callOn(cluster.communicator(0), mebibytes(14)), {Extent{Extent::Unit::Hops, 8, 62}});
  ASSERT_EQ(whole.front().workers().front().steps, part.front().workers().front().steps);
  EXPECT_NE(signatureOf(whole), signatureOf(part));
}

TEST(Shortcuts, SizesThatShareTrialsGetWhatTheyGetAloneOnAnyThreads) {
  RunOptions threaded = shortcutOptions();
  threaded.threads = 3;
  threaded.partitions = 2;
  const Scenario sweep = collectiveScenario(4, 1, "1G, 2G, 3001M", "NCCL_ALGO: Tree");
  const RunResult together = run(Cluster(sweep), threaded);
  std::size_t i = 0;
  for (const std::string size : {"1G", "2G", "3001M"})
    EXPECT_EQ(together.simulations.at(i++).jobs,
              simulate(collectiveScenario(4, 1, size, "NCCL_ALGO: Tree"), shortcutOptions()).jobs);
}

}  // namespace
}  // namespace fabsim::testing

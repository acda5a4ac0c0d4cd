#include <gmock/gmock.h>

#include "models/workload/period.hpp"
#include "tests/support/simulate.hpp"

namespace fabsim::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(PeriodEstimator, RanksThatFinishTogetherNeedOneIteration) {
  PeriodEstimator estimator(2, 20, Time());
  estimator.add({microseconds(1000), microseconds(1002)});
  EXPECT_TRUE(estimator.steady());
  EXPECT_EQ(estimator.period(), microseconds(1001));
}

TEST(PeriodEstimator, APipelinesFillIsSpreadOverAllIterations) {
  // The second rank lags by 100 us, then both finish every 10: (10 x 20 + 100 / 2) / 20.
  PeriodEstimator estimator(2, 20, Time());
  for (int i = 1; !estimator.steady(); ++i) estimator.add({microseconds(10 * i), microseconds(100 + 10 * i)});
  EXPECT_EQ(estimator.period(), nanoseconds(12500));
  EXPECT_EQ(estimator.seen(), 3);
  EXPECT_EQ(estimator.slowest(), microseconds(60));
  EXPECT_EQ(estimator.slowestRank(), microseconds(15));  // (100 + 10 x 20) / 20
}

TEST(PeriodEstimator, ACycleOfSeveralIterationsIsNotTakenForJostling) {
  // Two ranks take turns to wait, so that each iteration's mean keeps up with the last rank.
  PeriodEstimator estimator(3, 20, Time());
  for (int i = 1; i < 10; ++i) {
    estimator.add({microseconds(100 * i + i % 2 * 80), microseconds(100 * i + (i + 1) % 2 * 80),
                   microseconds(100 * i + 90)});
    EXPECT_FALSE(estimator.steady()) << i;
  }
}

TEST(Run, QueuesAreGivenTimeToSettle) {
  RunOptions every;
  every.every_iteration = true;
  const Scenario scenario = collectiveScenario(
      4, 8, "3M", "NCCL_BUFFSIZE: 1048576, NCCL_ALGO: Ring",
      {"fabric={type: infiniband, topology: {pods: 2, leaves: 2, spines: 4, cores: 4, wiring: block}}",
       "hosts.nic.mtu=2048", "hosts.overrides=[{hosts: 2, pcie: gen3x8}]"});
  const SimulationResult result = simulate(scenario);
  EXPECT_GT(result.jobs[0].point.value().iterations, 1);
  EXPECT_NEAR(pointMicroseconds(result) / pointMicroseconds(simulate(scenario, every)), 1, 0.015);
}

TEST(Run, AFewIterationsGiveThePeriodOfTwenty) {
  RunOptions every;
  every.every_iteration = true;
  for (const std::string collective : {"all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce"}) {
    for (const std::string size : {"1K", "256K", "4M"}) {
      const Scenario scenario = collectiveScenario(4, 2, size, "", {"jobs.0.collective=" + collective});
      const SimulationResult reference = simulate(scenario, every);
      EXPECT_EQ(reference.jobs[0].point.value().iterations, 20);
      EXPECT_NEAR(pointMicroseconds(simulate(scenario)) / pointMicroseconds(reference), 1, 0.02)
          << collective << size;
    }
  }
}

TEST(Run, ARingWithEmptyChunksIsTimedOverItsCycles) {
  RunOptions every;
  every.every_iteration = true;
  for (const std::string size : {"8", "128", "256"}) {
    const Scenario scenario =
        collectiveScenario(4, 8, size, "NCCL_ALGO: Ring, NCCL_PROTO: LL", {"jobs.0.iterations=100"});
    EXPECT_NEAR(pointMicroseconds(simulate(scenario)) / pointMicroseconds(simulate(scenario, every)), 1,
                0.005)
        << size;
  }
}

TEST(Run, AFirstOperationThatMeetsDcqcnIsNotTimed) {
  const Scenario scenario = collectiveScenario(8, 1, "16M", "NCCL_ALGO: Tree, NCCL_PROTO: Simple",
                                               {"hosts.nic.congestion_control=dcqcn", "jobs.0.iterations=1"});
  RunOptions timing_all;
  timing_all.every_iteration = true;
  const SimulationResult cold = simulate(scenario, timing_all);
  const SimulationResult warm = simulate(scenario);
  ASSERT_GT(cold.observed.own.cnps, 0);
  EXPECT_EQ(warm.jobs[0].point.value().iterations, 1);
  EXPECT_EQ(warm.observed.counters.packet_hops, 2 * cold.observed.counters.packet_hops);
  EXPECT_LT(pointMicroseconds(warm), toMicroseconds(warm.observed.elapsed) - pointMicroseconds(cold));
}

TEST(Run, ASizeDoesNotDependOnTheOthers) {
  const std::vector<std::string> crowded{"fabric.topology={leaves: 4, spines: 2, wiring: block}"};
  EXPECT_EQ(simulate(collectiveScenario(4, 4, "8, 1M, 8M", "", crowded)),
            simulate(collectiveScenario(4, 4, "8M", "", crowded)));
}

TEST(Run, PacketHopsAreDataPacketsTimesLinks) {
  const Scenario scenario = flowsScenario(4, "{from: 0, to: 1, size: 40961}, {from: 0, to: 3, size: 4096}",
                                          {"fabric.topology={leaves: 2, spines: 1}"});
  EXPECT_EQ(simulate(scenario).observed.counters.packet_hops, 11 * 2 + 1 * 4);
}

TEST(Run, DirectCablesNeedNoSwitch) {
  const SimulationResult result =
      simulate(flowsScenario(2, "{from: 0, to: 1, size: 4MiB}", {"fabric.topology=direct"}));
  EXPECT_EQ(result.observed.counters.packet_hops, 1024);
  EXPECT_NEAR(flowMicroseconds(result), wireMicroseconds(4 * kMebibyte, 100), 2);
}

TEST(Run, OneSlowLinkHalvesARing) {
  const std::string ring = "NCCL_ALGO: Ring, NCCL_PROTO: Simple";
  const SimulationResult slow =
      simulate(collectiveScenario(4, 1, "64M", ring, {"hosts.overrides=[{hosts: 2, speed: 100G}]"}));
  EXPECT_NEAR(pointMicroseconds(slow) / wireMicroseconds(1.5 * 64 * kMebibyte, 100), 1.02, 0.02);
  EXPECT_THAT(slow.observed.busiest.front().name, HasSubstr("host2:mlx5_0"));
}

TEST(Run, ABackgroundCollectiveRepeatsUntilTheFirstJobEnds) {
  Scenario scenario = collectiveScenario(4, 1, "32M", "", {"jobs.0.hosts=0-1"});
  const Scenario other = collectiveScenario(4, 1, "64K", "", {"jobs.0.hosts=2-3"});
  scenario.jobs.push_back(other.jobs.front());
  const SimulationResult both = simulate(scenario);
  const Point background = both.jobs[1].point.value();
  const double period = pointMicroseconds(simulate(other));
  EXPECT_NEAR(toMicroseconds(background.time.value()) / period, 1, 0.02);
  EXPECT_NEAR(background.iterations * period / toMicroseconds(both.observed.elapsed), 1, 0.05);
}

TEST(Run, BackgroundThatStartsLateIsFelt) {
  // The job is steady long before 2 ms. While the burst lasts, the job has half of host 0's link.
  const auto total_us = [](const std::vector<std::string>& settings) {
    return 20 * pointMicroseconds(simulate(
                    collectiveScenario(3, 1, "16M", "NCCL_ALGO: Ring, NCCL_PROTO: Simple", settings)));
  };
  const double delay =
      total_us({"jobs.0.hosts=0-1", "jobs.1={flows: [{from: 2, to: 0, size: 64MiB, start: 2ms}]}"}) -
      total_us({"jobs.0.hosts=0-1"});
  EXPECT_GT(delay, 0.5 * wireMicroseconds(64 * kMebibyte, 200));
  EXPECT_LT(delay, 1.05 * wireMicroseconds(64 * kMebibyte, 200));
}

TEST(Run, ASizeThatRoundsToNothingTakesNoTime) {
  EXPECT_EQ(pointMicroseconds(simulate(collectiveScenario(2, 4, "8", "", {"jobs.0.collective=all_gather"}))),
            0);
}

TEST(Run, AJobPastTheHorizonEndsWithTheReason) {
  // 40 MB at 1 Mb/s would take 320 s.
  EXPECT_EQ(failureOf(simulate(flowsScenario(2, "{from: 0, to: 1, size: 40MB, rate: 1M}"))),
            "too-long jobs.0");
}

TEST(Run, AnInterruptKeepsTheSizesThatFinished) {
  const Scenario scenario = collectiveScenario(2, 1, "8, 16, 64G", "");
  std::atomic<bool> interrupt = false;
  RunOptions options;
  options.interrupt = &interrupt;
  options.on_progress = [&](const Progress& progress) { interrupt = progress.finished == 2; };
  const RunResult result = run(Cluster(scenario), options);
  EXPECT_TRUE(result.interrupted);
  EXPECT_EQ(result.simulations.size(), 2);
}

TEST(Run, WhatHasNoModelIsRefused) {
  EXPECT_THAT([] { simulate(collectiveScenario(1, 1, "8", "")); },
              ThrowsMessage<InputError>(HasSubstr("one GPU sends nothing")));
}

}  // namespace
}  // namespace fabsim::testing

#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/simulate.hpp"

namespace fabsim::testing {
namespace {

class DcqcnTest : public ::testing::Test {
 protected:
  double gigabitsAt(std::int64_t time_us) {
    return toGigabitsPerSecond(control->rate(microseconds(time_us)));
  }
  void notifyAt(std::int64_t time_us) { control->onNotification(microseconds(time_us)); }

  // mlx5's defaults.
  Dcqcn settings = flowsScenario(2, "{from: 0, to: 1, size: 1}", {"hosts.nic.congestion_control=dcqcn"})
                       .hosts[0]
                       .nics[0]
                       .dcqcn.value();
  std::unique_ptr<CongestionControl> control = makeDcqcn(settings, gigabitsPerSecond(100), Time());
};

TEST_F(DcqcnTest, CutsByHalfOfAlphaAtTheEndOfAMonitorPeriod) {
  for (int time = 0; time < 4; ++time) notifyAt(time);
  EXPECT_EQ(gigabitsAt(3), 100);
  // Alpha starts at 1023/1024, and notifications keep it there.
  EXPECT_NEAR(gigabitsAt(4), 50, 0.05);
  EXPECT_NEAR(gigabitsAt(299), 50, 0.05);
}

TEST_F(DcqcnTest, AlphaDecaysWhileItIsQuiet) {
  notifyAt(0);
  notifyAt(199);
  const double before = gigabitsAt(199);
  EXPECT_NEAR(gigabitsAt(200) / before, 1 - (std::pow(1019.0 / 1024, 199) + 5.0 / 1024) / 2, 1e-3);
}

TEST_F(DcqcnTest, RecoversHalfwayToTheRateBeforeTheCutsAtEachTimer) {
  notifyAt(0);
  notifyAt(4);
  const double low = gigabitsAt(307);
  EXPECT_NEAR(gigabitsAt(308), (low + 100) / 2, 1e-6);
  EXPECT_NEAR(gigabitsAt(608), (low + 300) / 4, 1e-6);
  EXPECT_EQ(gigabitsAt(1'000'000), 100);
  EXPECT_EQ(control->nextIncrease(), sim::kNever);
}

TEST_F(DcqcnTest, PastItsTargetItAddsAStepForEachTimerAndMoreOnceBytesCountToo) {
  settings.clamp_tgt_rate = true;
  notifyAt(0);
  notifyAt(4);
  const double settled = gigabitsAt(30'008);
  EXPECT_NEAR(gigabitsAt(33'008) - settled, 10 * 0.005, 1e-6);
  control->onSent(microseconds(33'008), 32767, 2);
  const double hyper = gigabitsAt(45'008);
  EXPECT_NEAR(gigabitsAt(48'008) - hyper, 10 * 0.05, 1e-6);
}

TEST_F(DcqcnTest, NeverGoesBelowTheLeastRate) {
  for (int time = 0; time < 200; ++time) notifyAt(time);
  EXPECT_EQ(gigabitsAt(200), 0.001);
}

TEST(Dcqcn, AReceiverSendsOneCnpAnInterval) {
  // With every queued packet marked and a rate that may not fall, each of two flows is notified every 50 us.
  const SimulationResult result = simulate(
      flowsScenario(3, "{from: 1-2, to: 0, size: 16MiB}",
                    {"fabric.switch.ecn={kmin: 0, kmax: 0}",
                     "hosts.nic.congestion_control={min_time_between_cnps: 50, rpg_min_dec_fac: 100}"}));
  EXPECT_NEAR(static_cast<double>(result.observed.counters.cnps),
              2 * wireMicroseconds(32 * kMebibyte, 100) / 50, 4);
}

TEST(Dcqcn, AHealthyClusterKeepsItsPaceAsIterationsPass) {
  // The first operation takes the deepest cuts and is not timed. After it the pace must hold.
  const auto time = [](int iterations) {
    return pointMicroseconds(simulate(
        collectiveScenario(4, 8, "256M", "",
                           {"hosts.gpu=H100", "fabric.speed=400G", "hosts.nic.congestion_control=dcqcn",
                            "jobs.0.iterations=" + std::to_string(iterations)})));
  };
  EXPECT_LT(time(12) / time(3), 1.05);
}

}  // namespace
}  // namespace fabsim::testing

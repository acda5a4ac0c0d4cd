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

TEST_F(DcqcnTest, CutsByHalfOfAlphaOnceInAMonitorPeriod) {
  notifyAt(0);
  const double first = 100 * (1 - 1023.0 / 2048);
  EXPECT_NEAR(gigabitsAt(0), first, 1e-6);
  notifyAt(1);
  notifyAt(2);
  notifyAt(3);
  EXPECT_NEAR(gigabitsAt(3), first, 1e-6);
  EXPECT_NEAR(gigabitsAt(4), first / 2, 0.03);
}

TEST_F(DcqcnTest, AlphaDecaysWhileItIsQuiet) {
  notifyAt(0);
  const double before = gigabitsAt(200);
  notifyAt(200);
  EXPECT_NEAR(gigabitsAt(200) / before, 1 - std::pow(1019.0 / 1024, 199) / 2, 1e-3);
}

TEST_F(DcqcnTest, RecoversHalfwayToTheRateBeforeTheCutsAtEachTimer) {
  notifyAt(0);
  notifyAt(4);
  const double low = gigabitsAt(303);
  EXPECT_NEAR(gigabitsAt(304), (low + 100) / 2, 1e-6);
  EXPECT_NEAR(gigabitsAt(604), (low + 300) / 4, 1e-6);
  EXPECT_EQ(gigabitsAt(1'000'000), 100);
  EXPECT_EQ(control->nextIncrease(), sim::kNever);
}

TEST_F(DcqcnTest, PastItsTargetItAddsAStepForEachTimerAndMoreOnceBytesCountToo) {
  settings.clamp_tgt_rate = true;
  notifyAt(0);
  notifyAt(4);
  const double settled = gigabitsAt(30'004);
  EXPECT_NEAR(gigabitsAt(33'004) - settled, 10 * 0.005, 1e-6);
  for (int i = 0; i < 2; ++i) control->onSent(microseconds(33'004), 32767 * 64);
  const double hyper = gigabitsAt(45'004);
  EXPECT_NEAR(gigabitsAt(48'004) - hyper, 10 * 0.05, 1e-6);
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

}  // namespace
}  // namespace fabsim::testing

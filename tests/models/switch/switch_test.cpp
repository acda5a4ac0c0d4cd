#include <gmock/gmock.h>

#include "tests/support/simulate.hpp"

namespace fabsim::testing {
namespace {

using ::testing::HasSubstr;

SimulationResult incast(int senders, const std::vector<std::string>& settings,
                        const std::string& size = "4MiB") {
  return simulate(flowsScenario(
      senders + 1, "{from: 1-" + std::to_string(senders) + ", to: 0, size: " + size + "}", settings));
}

TEST(Switch, AnIncastKeepsItsBottleneckFullAndIsFair) {
  const SimulationResult result = incast(15, {"fabric.switch.pfc={xoff: 61440, xon: 49152}"});
  const double wire = wireMicroseconds(15 * 4 * kMebibyte, 100);
  EXPECT_NEAR(slowestFlowMicroseconds(result) / wire, 1.001, 0.001);
  for (std::size_t flow = 0; flow < 15; ++flow) EXPECT_GT(flowMicroseconds(result, flow), 0.95 * wire);
  EXPECT_GT(result.observed.counters.pause_frames, 0);
  EXPECT_EQ(result.observed.counters.drops, 0);
}

TEST(Switch, SaturatedPortsHoldTheirDynamicShare) {
  // n ports hold n a B / (1 + n a) of a shared pool B, and each some 30 KB more while its pause takes effect.
  for (const auto& [senders, alpha] : {std::pair{4, 0.125}, {8, 1.0}}) {
    const SimulationResult result =
        incast(senders, {"fabric.switch.buffer=9MiB", "fabric.switch.pfc.headroom_pool=1MiB",
                         "fabric.switch.pfc.alpha=" + std::to_string(alpha)});
    const double share = senders * alpha * 8 * kMebibyte / (1 + senders * alpha);
    const auto peak = static_cast<double>(result.observed.counters.peak_switch_buffer.count());
    EXPECT_GT(peak, share * 0.99);
    EXPECT_LT(peak, share + senders * 36e3);
  }
}

TEST(Switch, APacketTakesWholeCells) {
  // Two senders of 256 packets into one port leave 256 waiting, each 4158 B long.
  for (const auto& [cell, occupied] : {std::pair{144, 29 * 144}, {1024, 5 * 1024}}) {
    const SimulationResult result = incast(2, {"fabric.switch.cell=" + std::to_string(cell)}, "1MiB");
    EXPECT_NEAR(static_cast<double>(result.observed.counters.peak_switch_buffer.count()) / occupied, 256,
                1.01);
  }
}

TEST(Switch, HeadroomMustHoldWhatArrivesUntilThePauseActs) {
  // 2 x 1010 ns of cable, 500 of pipeline and 2000 of response hold 13.5 frames of 334 ns. One more had
  // begun, and one set the pause off: 16 at most, of 17 cells each. Each port drains a fifteenth of that
  // meanwhile.
  const auto drop_with = [](int frames) {
    return dropKeyOf(incast(
        15,
        {"fabric.cable.host=200m", "fabric.pause_response=2us", "fabric.fec=none",
         "fabric.switch.pfc={xoff: 61440, xon: 49152, headroom: " + std::to_string(17 * frames) + " cells}"},
        "1MiB"));
  };
  EXPECT_EQ(drop_with(16), "");
  EXPECT_EQ(drop_with(12), "fabric.switch.pfc.headroom");
}

TEST(Switch, AnOversubscribedHeadroomPoolCanRunOut) {
  EXPECT_EQ(dropKeyOf(incast(15, {"fabric.switch.pfc={xoff: 61440, xon: 49152, headroom_pool: 64KiB}"})),
            "fabric.switch.pfc.headroom_pool");
}

TEST(Switch, ALossyQueueDropsAtItsShareOfTheBuffer) {
  // With alpha 1 a queue may hold half the buffer. Two senders queue up one flow's worth.
  const std::vector<std::string> lossy{"fabric.switch.pfc.priorities=[]", "fabric.switch.buffer=4MiB"};
  EXPECT_EQ(dropKeyOf(incast(2, lossy, "1850KiB")), "");
  const SimulationResult overflow = incast(2, lossy, "2000KiB");
  EXPECT_EQ(dropKeyOf(overflow), "fabric.switch.pfc.priorities");
  EXPECT_GT(overflow.observed.counters.drops, 0);
}

TEST(Switch, EqualSendersShareTheLoss) {
  // Neither can have had the link to itself, which would take half as long as both need.
  const SimulationResult result = incast(
      2, {"fabric.switch.pfc.priorities=[]", "fabric.switch.buffer=1MiB", "hosts.nic.adaptive_timeout=100us"},
      "8MiB");
  for (const std::size_t flow : {0, 1})
    EXPECT_GT(flowMicroseconds(result, flow), 0.75 * wireMicroseconds(16 * kMebibyte, 100));
}

TEST(Switch, ASenderWithoutPfcOverrunsItsHeadroom) {
  const SimulationResult result = incast(8, {"hosts.nic.pfc=[]"});
  EXPECT_THAT(result.observed.first_drop.value().message, HasSubstr("ignored the pause"));
}

TEST(Switch, PrioritiesShareAPortByWeightUnlessOneIsStrict) {
  const auto first_flow = [](const std::string& scheduling) {
    const Scenario scenario = flowsScenario(
        3, "{from: 1, to: 0, size: 6MiB, tc: 128}, {from: 2, to: 0, size: 32MiB}",
        {"fabric.switch.scheduling=" + scheduling, "hosts.overrides=[{hosts: 2, nic: {mtu: 1500}}]"});
    return flowMicroseconds(simulate(scenario)) / wireMicroseconds(6 * kMebibyte, 100);
  };
  EXPECT_NEAR(first_flow("{weights: [1, 1, 1, 1, 1, 1, 1, 1]}"), 2, 0.03);
  EXPECT_NEAR(first_flow("{weights: [1, 1, 1, 1, 3, 1, 1, 1]}"), 4 / 3.0, 0.03);
  EXPECT_NEAR(first_flow("{strict: [4]}"), 1, 0.02);
}

TEST(Switch, MarkingRisesWithTheQueue) {
  // Two senders of 512 packets build a queue of 512 x 4352 B and drain it, so each length is seen by two
  // departures. A quarter of them see less than kmin, half the ramp, and a quarter more than kmax.
  const SimulationResult result =
      incast(2, {"fabric.switch.ecn={kmin: 557056, kmax: 1671168, pmax: 40%}"}, "2MiB");
  EXPECT_NEAR(static_cast<double>(result.observed.counters.ecn_marks), 1024 * (0.25 + 0.5 * 0.2), 30);
  EXPECT_EQ(result.observed.counters.cnps, 0);
}

TEST(Pfc, RefreshesHoldAPauseLongerThanItsQuanta) {
  // Draining from xoff to xon takes 300 KB / 10 Gb/s = 240 us, and 512 quanta at 100G last 2.62 us.
  const SimulationResult result =
      incast(1, {"hosts.overrides=[{hosts: 0, speed: 10G}]", "fabric.pause_quanta=512",
                 "fabric.switch.pfc={xoff: 400KB, xon: 100KB}"});
  EXPECT_EQ(dropKeyOf(result), "");
  const double paused_us = result.observed.blocked_share * toMicroseconds(result.observed.elapsed);
  EXPECT_NEAR(static_cast<double>(result.observed.counters.pause_frames) / (paused_us / 1.31), 1, 0.02);
}

TEST(Pfc, AnotherPriorityIsNoVictim) {
  // The incast takes a ninth of the uplink, and leaves the rest.
  const double alone = wireMicroseconds(16 * kMebibyte, 100);
  EXPECT_NEAR(flowMicroseconds(simulate(exampleScenario("victim", {"jobs.0.flows.0.tc=128"}))), alone * 9 / 8,
              0.06 * alone);
}

TEST(Pfc, ARingOfSwitchesDeadlocksAndSaysWhere) {
  const SimulationResult result = simulate(exampleScenario("deadlock"));
  EXPECT_EQ(failureOf(result), "deadlock fabric.topology");
  EXPECT_THAT(result.observed.failure.value().message, HasSubstr("a -> b, b -> c, c -> d, d -> e, e -> a"));
}

}  // namespace
}  // namespace fabsim::testing

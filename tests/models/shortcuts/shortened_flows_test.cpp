#include "tests/support/agreement.hpp"

namespace fabsim::testing {
namespace {

constexpr double kGibibyte = 1024 * kMebibyte;

TEST(ShortenedFlows, TenTimesTheBytesCostNoMore) {
  const auto incast = [](const std::string& size) {
    return simulate(
        flowsScenario(5, "{from: 1-4, to: 0, size: " + size + "}", {"hosts.nic.congestion_control=none"}),
        shortcutOptions());
  };
  const SimulationResult small = incast("4GiB"), large = incast("40GiB");
  EXPECT_NEAR(slowestFlowMicroseconds(large) / wireMicroseconds(160 * kGibibyte, 100), 1, 0.005);
  EXPECT_EQ(large.jobs.front().flows.front().size, mebibytes(40 * 1024));
  EXPECT_NEAR(static_cast<double>(large.observed.counters.packet_hops) * 4096 / (2 * 160 * kGibibyte), 1,
              0.01);
  EXPECT_LT(large.events, 2 * small.events);
}

// The second starts when the first is half done. They share the link until the first ends.
TEST(ShortenedFlows, FlowsThatComeAndGoMeetAsTheyWould) {
  const double alone = wireMicroseconds(8 * kGibibyte, 100);
  const SimulationResult result =
      simulate(flowsScenario(3, "{from: 1, to: 0, size: 8GiB}, {from: 2, to: 0, size: 16GiB, start: 350ms}",
                             {"hosts.nic.congestion_control=none"}),
               shortcutOptions());
  ASSERT_TRUE(result.shortcuts.extent);
  EXPECT_NEAR(flowMicroseconds(result, 0) / (2 * alone - 350'000), 1, 0.01);
  EXPECT_NEAR(flowMicroseconds(result, 1) / (3 * alone - 350'000), 1, 0.01);
}

// Two flows are 0.5% too much for their link, so its queue takes tens of milliseconds to reach a pause.
TEST(ShortenedFlows, AQueueThatFillsSlowlyIsWaitedFor) {
  const Scenario scenario =
      flowsScenario(3, "{from: 1-2, to: 0, size: 4GiB, rate: 49.25G}",
                    {"hosts.nic.congestion_control=none", "fabric.switch.buffer=16MiB"});
  EXPECT_GT(simulate(scenario, shortcutOptions(Fidelity::Auto, 200'000)).observed.counters.pause_frames, 0);
}

TEST(ShortenedFlows, AFaultKeepsItsOwnTime) {
  const SimulationResult result =
      simulate(flowsScenario(2, "{from: 0, to: 1, size: 1GiB}",
                             {"faults=[{link: 'host0:0', speed: 50G, at: 10ms, for: 40ms}]"}),
               shortcutOptions(Fidelity::Auto, 100'000));
  EXPECT_NEAR(flowMicroseconds(result) / (wireMicroseconds(kGibibyte, 100) + 20'000), 1, 0.005);
}

}  // namespace
}  // namespace fabsim::testing

#include <gmock/gmock.h>

#include "tests/support/simulate.hpp"

namespace fabsim::testing {
namespace {

SimulationResult overInfiniBand(int hosts, const std::string& flows, std::vector<std::string> settings = {}) {
  settings.insert(settings.begin(), "fabric.type=infiniband");
  return simulate(flowsScenario(hosts, flows, settings));
}

TEST(Credits, GoodputFollowsInfiniBandsHeaders) {
  for (const auto& [mtu, percent] : {std::pair{"256", 90.8}, {"1024", 97.5}, {"4096", 99.3}}) {
    EXPECT_NEAR(
        gigabitsOf(overInfiniBand(2, "{from: 0, to: 1, size: 16MiB}", {std::string("hosts.nic.mtu=") + mtu})),
        percent, 0.3);
  }
}

TEST(Credits, ALongLinkCarriesOneBufferARoundTrip) {
  // A packet takes 65 blocks, and at most 2048 are advertised. The trip is the cable, FEC, a frame, the NIC,
  // PCIe and the credit's delay.
  const double round_trip_ns = 2 * (10100 + 50) + 330 + 300 + 71 + 100;
  for (const auto& [buffer, packets] : {std::pair{"32KiB", 7}, {"64KiB", 15}, {"1MiB", 31}}) {
    const SimulationResult result = overInfiniBand(2, "{from: 0, to: 1, size: 32MiB}",
                                                   {"fabric.topology=direct", "fabric.cable.host=2km",
                                                    std::string("fabric.switch.vl_buffer=") + buffer});
    EXPECT_NEAR(gigabitsOf(result) / (packets * 4096 * 8 / round_trip_ns), 1, 0.01) << buffer;
    EXPECT_GT(result.observed.blocked_share, 0.5);
  }
}

TEST(Credits, CoarseUpdatesLeavePartOfTheBufferIdle) {
  // Of 15 packets' credits, those of 10 come back at a time.
  const auto gigabits = [](const std::string& update) {
    return gigabitsOf(overInfiniBand(
        2, "{from: 0, to: 1, size: 16MiB}",
        {"fabric.topology=direct", "fabric.cable.host=10km", "fabric.switch.credit_update=" + update}));
  };
  EXPECT_NEAR(gigabits("41600") / gigabits("0"), 10 / 15.0, 0.02);
}

TEST(Credits, AnIncastLosesNothingAndHoldsABufferForEachSender) {
  const SimulationResult result = overInfiniBand(9, "{from: 1-8, to: 0, size: 2MiB}");
  EXPECT_NEAR(slowestFlowMicroseconds(result), 8 * 2 * kMebibyte * 4122 / 4096 * 8 / 1e5, 3);
  EXPECT_EQ(result.observed.counters.drops + result.observed.counters.pause_frames, 0);
  EXPECT_LE(result.observed.counters.peak_switch_buffer, 8 * kibibytes(64));
}

TEST(Credits, ALaneOfItsOwnProtectsAVictim) {
  // Host 0's flow is slowed to PCIe gen3x1, and shares the one uplink with the victim.
  const auto victim = [](const std::string& lanes) {
    return gigabitsOf(overInfiniBand(
        4, "{from: 1, to: 3, size: 4MiB, sl: 1}, {from: 0, to: 2, size: 8MiB}",
        {"fabric.topology={leaves: 2, spines: 1}", "hosts.overrides=[{hosts: 2, pcie: gen3x1}]",
         "fabric.switch.sl2vl=[" + lanes + ", 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]"}));
  };
  EXPECT_NEAR(victim("0, 0"), 7.2, 0.8);
  EXPECT_NEAR(victim("0, 1"), 99.3 - 7.2, 6);
}

TEST(Credits, ALoopOfSwitchesDeadlocks) {
  const SimulationResult result = overInfiniBand(
      5, "{from: 0-4, shift: 2, size: 16MiB}",
      {"fabric.switch.vl_buffer=8KiB",
       "fabric.topology={links: [[host0:0, a], [host1:0, b], [host2:0, c], [host3:0, d], [host4:0, e],"
       " [a, b], [b, c], [c, d], [d, e], [e, a]]}"});
  EXPECT_EQ(failureOf(result), "deadlock fabric.topology");
}

}  // namespace
}  // namespace fabsim::testing

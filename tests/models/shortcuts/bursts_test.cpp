#include "tests/support/agreement.hpp"

namespace fabsim::testing {
namespace {

constexpr const char* kOneFlow = "{from: 0, to: 1, size: 16MiB}";

TEST(Bursts, AFlowTakesItsWireTimeWithAFractionOfTheEvents) {
  const Scenario scenario = flowsScenario(2, kOneFlow);
  const SimulationResult bursts = simulate(scenario, shortcutOptions()), packets = simulate(scenario);
  EXPECT_NEAR(flowMicroseconds(bursts) / wireMicroseconds(16 * kMebibyte, 100), 1.005, 0.005);
  EXPECT_EQ(bursts.observed.counters.packet_hops, 2 * 16 * kMebibyte / 4096);
  EXPECT_LT(bursts.events, packets.events / 4);
}

// A write's last packet goes alone, so whatever is slowest still times it.
TEST(Bursts, AShortWriteEndsWhenItsPacketsWould) {
  for (const Settings& settings : std::vector<Settings>{{},
                                                        {"hosts.nic.mtu=1500"},
                                                        {"fabric.type=infiniband"},
                                                        {"hosts.overrides=[{hosts: 0, speed: 25G}]"},
                                                        {"hosts.overrides=[{hosts: 1, speed: 25G}]"},
                                                        {"hosts.overrides=[{hosts: 0, pcie: gen3x4}]"},
                                                        {"jobs.0.flows.0.rate=10G"}}) {
    SCOPED_TRACE(::testing::PrintToString(settings));
    EXPECT_GT(expectAgreement(flowsScenario(2, "{from: 0, to: 1, size: 64KiB}", settings), 0.002,
                              shortcutOptions(Fidelity::Auto, 1))
                  .burst,
              Bytes());
  }
}

TEST(Bursts, QueuePairsStillShareTheirPortPacketByPacket) {
  const Scenario scenario =
      flowsScenario(3, "{from: 0, to: 1, size: 128KiB, start: 20us}, {from: 0, to: 2, size: 4MiB, qps: 7}");
  // It has one turn in eight, and may gain or lose half a burst of its 32 packets.
  const double alone = flowMicroseconds(simulate(flowsScenario(3, "{from: 0, to: 1, size: 128KiB}")));
  EXPECT_NEAR((flowMicroseconds(simulate(scenario, shortcutOptions())) - alone) /
                  wireMicroseconds(7 * 128 * 1024, 100),
              1, 5.0 / 32);
}

// Two channels send twelve packets a hop. As one burst each, they stayed in step and were a sixth slower.
TEST(Bursts, ShortWritesThatTakeTurnsEndWhenTheirPacketsWould) {
  const Settings settings{"hosts.gpu=H100", "fabric.speed=100G", "jobs.0.iterations=2"};
  EXPECT_GT(
      expectAgreement(collectiveScenario(32, 1, "3M", "NCCL_ALGO: Ring, NCCL_PROTO: LL128", settings), 0.01)
          .burst,
      Bytes());
}

TEST(Bursts, AnIncastIsPausedAndLosesNothing) {
  const SimulationResult result =
      simulate(flowsScenario(5, "{from: 1-4, to: 0, size: 8MiB}"), shortcutOptions(Fidelity::Fast));
  EXPECT_GT(result.shortcuts.burst, Bytes());
  EXPECT_GT(result.observed.counters.pause_frames, 0);
  EXPECT_EQ(result.observed.counters.drops, 0);
  EXPECT_NEAR(slowestFlowMicroseconds(result) / wireMicroseconds(32 * kMebibyte, 100), 1.005, 0.005);
}

TEST(Bursts, TheNicCountsEveryPacketThatTheSwitchMarked) {
  RunOptions options = shortcutOptions(Fidelity::Fast);
  options.port_counters = true;
  const SimulationResult result = simulate(
      flowsScenario(5, "{from: 1-4, to: 0, size: 8MiB}", {"hosts.nic.congestion_control=none"}), options);
  std::int64_t received = 0;
  for (const PortCounter& counter : result.telemetry.counters)
    received += counter.name == "np_ecn_marked_roce_packets" ? counter.value : 0;
  EXPECT_GT(result.shortcuts.burst, Bytes());
  EXPECT_GT(received, 0);
  EXPECT_EQ(received, result.observed.counters.ecn_marks);
}

TEST(Bursts, TheyStayUnderTheMarkingThreshold) {
  const auto burstWith = [](const std::string& kmin) {
    return simulate(flowsScenario(2, kOneFlow, {"fabric.switch.ecn={kmin: " + kmin + ", kmax: 1MB}"}),
                    shortcutOptions())
        .shortcuts.burst;
  };
  EXPECT_EQ(burstWith("80KB"), Bytes(20'000));
  EXPECT_EQ(burstWith("20KB"), Bytes());
}

TEST(Bursts, SinglePacketsDecideWhereBuffersDropOrCreditsRunOut) {
  for (const Settings& settings : std::vector<Settings>{
           {"hosts.nic.pfc=[]", "fabric.switch.pfc.priorities=[]", "fabric.switch.buffer=1MiB"},
           {"fabric.switch.pfc.headroom=8KiB"},
           {"fabric.type=infiniband", "fabric.cable.host=2000m"}}) {
    SCOPED_TRACE(::testing::PrintToString(settings));
    EXPECT_EQ(expectAgreement(flowsScenario(5, "{from: 1-4, to: 0, size: 4MiB}", settings), 0).burst,
              Bytes());
  }
}

TEST(Bursts, CreditsThatCoverTheRoundTripHoldNoneUp) {
  const Settings settings{"hosts.gpu=H100", "fabric={type: infiniband, speed: 400G}"};
  const SimulationResult result = simulate(flowsScenario(2, kOneFlow, settings), shortcutOptions());
  EXPECT_GT(result.shortcuts.burst, Bytes());
  EXPECT_LT(result.observed.blocked_share, 0.01);
  EXPECT_NEAR(flowMicroseconds(result) / flowMicroseconds(simulate(flowsScenario(2, kOneFlow, settings))), 1,
              0.002);
}

TEST(Bursts, SwitchesAddThemUp) {
  const Settings settings{"hosts.gpu=H100", "fabric.type=infiniband"};
  EXPECT_GT(expectAgreement(
                collectiveScenario(4, 1, "8M", "NCCL_COLLNET_ENABLE: 1, NCCL_ALGO: CollNetChain", settings))
                .burst,
            Bytes());
}

}  // namespace
}  // namespace fabsim::testing

#include <gmock/gmock.h>

#include "tests/support/simulate.hpp"

namespace fabsim::testing {
namespace {

LinkCoding codingOf(int gigabits, const std::string& fec, const std::string& ber = "0") {
  const Scenario scenario =
      flowsScenario(2, "{from: 0, to: 1, size: 1}", {"fabric.fec=" + fec, "fabric.ber=" + ber});
  const Fabric& fabric = scenario.fabric;
  checkFec(fabric.type, gigabitsPerSecond(gigabits), fabric.fec, scenario.source, "fabric.fec");
  return {fabric.type, gigabitsPerSecond(gigabits), fabric.fec, fabric.bit_error_rate};
}

TEST(Fec, FrameLossIsTheBinomialTailOfEachCode) {
  // Worked out apart from this program, for 4 KiB, to two figures.
  EXPECT_NEAR(codingOf(25, "none", "1e-6").frameLoss(4158) / 3.3e-2, 1, 0.03);
  EXPECT_NEAR(codingOf(25, "firecode", "1e-6").frameLoss(4158) / 3.9e-5, 1, 0.03);
  EXPECT_NEAR(codingOf(25, "firecode", "1e-4").frameLoss(4158) / 0.29, 1, 0.03);
  EXPECT_NEAR(codingOf(100, "rs", "1e-4").frameLoss(4158) / 6.7e-7, 1, 0.03);
  EXPECT_NEAR(codingOf(400, "ll-rs", "1e-4").frameLoss(4158) / 7.4e-9, 1, 0.03);
  EXPECT_LT(codingOf(400, "auto", "1e-4").frameLoss(4158), 2e-17);
  EXPECT_FALSE(codingOf(25, "none").losesFrames());
}

TEST(Fec, AModeMustExistAtTheLinksSpeed) {
  for (const auto& mode :
       {std::pair{400, "firecode"}, {200, "none"}, {100, "firecode"}, {40, "rs"}, {25, "ll-rs"}}) {
    EXPECT_THAT([&] { codingOf(mode.first, mode.second); },
                ::testing::ThrowsMessage<InputError>(::testing::HasSubstr("fabric.fec")));
  }
}

TEST(Fec, EachLinkAddsItsLatency) {
  const auto time = [](const std::string& fec) {
    return flowMicroseconds(
        simulate(flowsScenario(2, "{from: 0, to: 1, size: 8}", {"fabric.speed=25G", "fabric.fec=" + fec})));
  };
  EXPECT_NEAR(time("rs") - time("none"), 4 * 0.25, 1e-9);
}

TEST(Fec, BitErrorsLoseFramesAtThatRate) {
  // Each data frame is lost with probability 1 - (1 - 3e-7)^33264 = 0.993%: 325 of 32,768, give or take 18.
  const SimulationResult result =
      simulate(flowsScenario(2, "{from: 0, to: 1, size: 128MiB}",
                             {"fabric.topology=direct", "fabric.fec=none", "fabric.ber=3e-7",
                              "hosts.nic.recovery=selective-repeat"}));
  const Counters& counters = result.observed.counters;
  EXPECT_NEAR(static_cast<double>(counters.corrupted_frames) / static_cast<double>(counters.packet_hops),
              0.00993, 0.002);
}

}  // namespace
}  // namespace fabsim::testing

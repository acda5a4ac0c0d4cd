#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/simulate.hpp"

// Published hardware experiments. docs/validation.md has the set-ups, the results and the bands.
namespace fabsim::testing {
namespace {

double gigabitsOf(const SimulationResult& result) {
  return static_cast<double>(result.jobs[0].flows[0].size.count()) * 8 / flowMicroseconds(result) / 1000;
}

// The first flow's rate over nine draws of ECMP, in order.
std::vector<double> overSeeds(const std::string& experiment, const std::vector<std::string>& settings = {}) {
  Scenario scenario = exampleScenario("published/" + experiment, settings);
  std::vector<double> rates;
  for (scenario.seed = 1; scenario.seed <= 9; ++scenario.seed)
    rates.push_back(gigabitsOf(simulate(scenario)));
  std::sort(rates.begin(), rates.end());
  return rates;
}

const std::string kDcqcn = "hosts.nic.congestion_control=dcqcn";
const std::string kTwoMoreSenders = "jobs.1.flows.0.from=0-3,16-17";
constexpr double kFairShare = 40 * 1024 / 1106.0 / 4;

TEST(Published, PfcFavoursTheLocalSender) {
  const std::vector<double> rates = overSeeds("dcqcn-unfairness");
  EXPECT_NEAR(rates.back(), 20, 2);
  EXPECT_GT(rates.front(), 1.2 * kFairShare);
}

TEST(Published, DcqcnEqualisesTheSenders) {
  EXPECT_NEAR(overSeeds("dcqcn-unfairness", {kDcqcn})[4], kFairShare, 0.15 * kFairShare);
}

TEST(Published, PfcSlowsAVictimAndMoreSendersSlowItFurther) {
  EXPECT_NEAR(overSeeds("dcqcn-victim")[4], 10, 1.5);
  EXPECT_NEAR(overSeeds("dcqcn-victim", {kTwoMoreSenders})[4], 4.5, 0.7);
}

TEST(Published, UnderDcqcnMoreSendersDoNotHurtTheVictim) {
  EXPECT_NEAR(overSeeds("dcqcn-victim", {kDcqcn, kTwoMoreSenders})[4], 20, 5);
}

TEST(Published, DcqcnKeepsAnIncastsLinkFullWithoutPauses) {
  const SimulationResult result = simulate(exampleScenario("published/dcqcn-incast"));
  EXPECT_GT(40 * wireMicroseconds(19 * 64e6, 40, 1024) / slowestFlowMicroseconds(result), 39);
  EXPECT_EQ(result.observed.counters.pause_frames, 0);
}

TEST(Published, GoBackNHoldsUpToALossOfOneInAThousand) {
  const auto gigabits = [](const std::string& setting) {
    return gigabitsOf(simulate(exampleScenario("published/go-back-n", {setting})));
  };
  EXPECT_GT(gigabits("fabric.ber=5.8e-8"), 0.95 * 92.57);
  // At 1% the hardware's 25 and 75 Gb/s are lower bounds only: fabsim's NICs recover at no cost of their own.
  const double go_back_n = gigabits("fabric.ber=5.8e-7");
  EXPECT_GT(go_back_n, 25);
  EXPECT_LT(go_back_n, 0.85 * 92.57);
  EXPECT_GT(gigabits("hosts.nic.recovery=selective-repeat"), 75);
}

}  // namespace
}  // namespace fabsim::testing

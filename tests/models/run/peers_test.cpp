#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/simulate.hpp"

// Against htsim's times, as docs/validation.md has them.
namespace fabsim::testing {
namespace {

// The victim's fabric, with other flows.
std::vector<double> sortedTimes(const std::vector<std::string>& settings) {
  const SimulationResult result = simulate(exampleScenario("victim", settings));
  std::vector<double> times(result.jobs[0].flows.size());
  for (std::size_t flow = 0; flow < times.size(); ++flow) times[flow] = flowMicroseconds(result, flow);
  std::sort(times.begin(), times.end());
  return times;
}

TEST(Peers, OneFlow) {
  EXPECT_NEAR(sortedTimes({"jobs.0.flows=[{from: 0, to: 16, size: 64MiB}]"})[0] / 5462, 1, 0.02);
}

TEST(Peers, Incast) {
  EXPECT_NEAR(sortedTimes({"jobs.0.flows=[{from: 1-15, to: 0, size: 16MiB}]"}).back() / 20452, 1, 0.02);
}

TEST(Peers, Victim) {
  EXPECT_NEAR(flowMicroseconds(simulate(exampleScenario("victim"))) / 14363, 1, 0.02);
  EXPECT_NEAR(sortedTimes({"jobs.0.flows.1.from=0-1"})[1] / 4097, 1, 0.02);
}

}  // namespace
}  // namespace fabsim::testing

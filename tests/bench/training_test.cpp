#include <gtest/gtest.h>

#include <cmath>

#include "calibration/fit/least_squares.hpp"
#include "models/run/run.hpp"
#include "scenarios/load.hpp"
#include "tests/bench/published_steps.hpp"

// The gate of `./dev training`, on the runs that are quickest to simulate.
namespace fabsim::testing {
namespace {

TEST(PublishedAccuracy, HoldsOnTrainingStepsOfOneHost) {
  const std::filesystem::path folder = FABSIM_SOURCE_DIR "/../shared/training";
  if (!std::filesystem::exists(folder))
    GTEST_SKIP() << "There is no ../shared/training, so the accuracy of training steps was not checked.";
  RunOptions options;
  options.fidelity = Fidelity::Auto;
  std::vector<double> errors;
  for (const PublishedStep& step : readPublishedSteps(folder)) {
    if (step.gpus > 8) continue;
    const Scenario scenario = parseScenario(step.yaml);
    const Time time = run(Cluster(scenario), options).simulations.front().step.end;
    errors.push_back(std::abs(toMicroseconds(time) / 1e6 / step.seconds - 1));
  }
  ASSERT_GT(errors.size(), 40);
  EXPECT_LT(calibration::medianOf(errors), 0.05);
  EXPECT_GT(std::ranges::count_if(errors, [](double error) { return error < 0.12; }), errors.size() * 3 / 4);
}

}  // namespace
}  // namespace fabsim::testing

#include "calibration/fit/least_squares.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

namespace fabsim::calibration {
namespace {

// Row i takes a + b + max(c, d) x 2^i, and e has no effect. The truth is a + b = 30 and c = 0.5, above d.
Problem line() {
  Problem problem;
  for (const double start : {5.0, 5.0, 1.0, 0.1, 1.0})
    problem.unknowns.push_back({start / 10, start * 10, start, 0.7});
  for (int row = 0; row < 14; ++row) problem.measured.push_back(30 + std::ldexp(0.5, row));
  problem.weights.assign(problem.measured.size(), 1);
  problem.depends = [](std::size_t, std::size_t) { return true; };
  problem.evaluate = [](const std::vector<Problem::Request>& requests) {
    std::vector<Vector> answers;
    for (const auto& [x, rows] : requests) {
      answers.emplace_back();
      for (const std::size_t row : rows)
        answers.back().push_back(x[0] + x[1] + std::ldexp(std::max(x[2], x[3]), static_cast<int>(row)));
    }
    return answers;
  };
  return problem;
}

Estimate solved(const Problem& problem) { return fit(problem, {5, 5, 1, 0.1, 1}, 3); }

TEST(LeastSquares, FindsWhatTheDataDetermineAndSaysWhatTheyDoNot) {
  const Problem problem = line();
  const Estimate estimate = solved(problem);
  EXPECT_NEAR(estimate.at[0] + estimate.at[1], 30, 0.1);
  EXPECT_NEAR(estimate.at[2], 0.5, 0.002);
  const auto deviations = deviationsOf(problem, estimate);
  // Only their sum is known, which halves the variance of each.
  EXPECT_NEAR(deviations[0].value_or(0), 0.7 / std::sqrt(2), 0.02);
  EXPECT_LT(deviations[2].value_or(1), 0.01);
  EXPECT_EQ(deviations[3], std::nullopt);
  EXPECT_EQ(deviations[4], std::nullopt);
}

TEST(LeastSquares, IgnoresOutliers) {
  Problem problem = line();
  for (const int row : {0, 5, 12}) problem.measured[row] *= 8;
  const Estimate estimate = solved(problem);
  EXPECT_NEAR(estimate.at[0] + estimate.at[1], 30, 0.3);
  EXPECT_NEAR(estimate.at[2], 0.5, 0.005);
}

TEST(LeastSquares, CanTakeTheSlowerMajorityForTheOutliers) {
  Problem problem = line();
  for (const int row : {8, 9, 11, 13}) problem.measured[row] = 30 + std::ldexp(1, row);
  for (int row = 4; row < 8; ++row) problem.weights[row] = 0;
  EXPECT_NEAR(solved(problem).at[2], 1, 0.05);
  problem.outlier_if_faster = 10 * problem.outlier;
  EXPECT_NEAR(solved(problem).at[2], 0.5, 0.025);
}

TEST(LeastSquares, LetsRowsThatAreNotEvaluatedFollowTheirSlopes) {
  Problem problem = line();
  const Estimate start = linearise(problem, {5, 5, 1, 0.1, 1});
  problem.evaluate = [all = problem.evaluate](const std::vector<Problem::Request>& requests) {
    EXPECT_EQ(requests.front().rows, (Rows{0, 1}));
    return all(requests);
  };
  EXPECT_NEAR(improve(problem, start, [](std::size_t row) { return row < 2; }).at[2], 0.5, 0.01);
}

TEST(LeastSquares, StopsAtABound) {
  Problem problem = line();
  problem.unknowns[2].least = 0.55;
  EXPECT_NEAR(solved(problem).at[2], 0.55, 1e-9);
}

TEST(LeastSquares, NeverSeesARowWithoutWeight) {
  Problem problem = line();
  problem.weights[3] = 0;
  const Vector before = solved(problem).at;
  problem.measured[3] *= 1.05;
  EXPECT_EQ(solved(problem).at, before);
}

TEST(LeastSquares, DrawsAnUnmeasuredUnknownTowardsItsFamily) {
  Problem problem = line();
  for (const int member : {2, 4}) problem.unknowns[member] = {0.1, 10, 1, 0.3, 1, 0.4};
  // The correlation is 0.4^2 / (0.4^2 + 0.3^2).
  EXPECT_NEAR(solved(problem).at[4], std::pow(0.5, 0.64), 0.01);
}

}  // namespace
}  // namespace fabsim::calibration

#include "calibration/fit/least_squares.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace fabsim::calibration {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// Wide, to step over the small jumps of a simulation's time.
constexpr double kDifference = 0.15;
constexpr double kLongestStep = 1;  // in the logarithm
constexpr double kLeastGain = 0.3;  // in the logarithm of the posterior
constexpr int kStepsInRound = 4;

Rows rowsOf(const Problem& problem) {
  Rows rows;
  for (std::size_t row = 0; row < problem.weights.size(); ++row) {
    if (problem.weights[row] > 0) rows.push_back(row);
  }
  return rows;
}

bool isFree(const Unknown& unknown) { return unknown.least < unknown.most; }

double medianError(const Problem& problem, const Estimate& estimate) {
  Vector errors;
  for (const std::size_t row : rowsOf(problem))
    errors.push_back(std::abs(std::log(estimate.times[row] / problem.measured[row])));
  return medianOf(errors);
}

// Errors well beyond this count as outliers. Real runs do not repeat within less than its floor.
double scaleOf(const Problem& problem, const Estimate& estimate) {
  return std::clamp(1.5 * medianError(problem, estimate), 0.01, 0.1);
}

// The problem with the model replaced by its tangent, in the logarithms of the unknowns.
class Tangent {
 public:
  Tangent(const Problem& problem, const Estimate& estimate)
      : rows_(rowsOf(problem)), outlier_(problem.outlier), outlier_if_faster_(problem.outlier_if_faster) {
    const auto n = std::ssize(problem.unknowns), m = std::ssize(rows_);
    origin_ = least_ = most_ = expected_ = VectorXd(n);
    MatrixXd covariance(n, n);
    for (Eigen::Index j = 0; j < n; ++j) {
      const Unknown& unknown = problem.unknowns[j];
      origin_[j] = std::log(estimate.at[j]);
      least_[j] = std::log(unknown.least);
      most_[j] = std::log(unknown.most);
      expected_[j] = std::log(unknown.expected);
      for (Eigen::Index k = 0; k < n; ++k) {
        const Unknown& other = problem.unknowns[k];
        covariance(j, k) = (j == k ? unknown.spread * unknown.spread : 0) +
                           (other.family == unknown.family ? unknown.family_spread * other.family_spread : 0);
      }
    }
    precision_ = covariance.ldlt().solve(MatrixXd::Identity(n, n));
    times_ = measured_ = weights_ = precisions_ = VectorXd(m);
    slopes_ = MatrixXd(m, n);
    for (Eigen::Index i = 0; i < m; ++i) {
      times_[i] = estimate.times[rows_[i]];
      measured_[i] = problem.measured[rows_[i]];
      weights_[i] = problem.weights[rows_[i]];
      precisions_[i] = problem.precisions.empty() ? 1 : problem.precisions[rows_[i]];
      slopes_.row(i) = VectorXd::Map(estimate.slopes[rows_[i]].data(), n);
    }
  }

  const VectorXd& origin() const { return origin_; }

  VectorXd timesAt(const VectorXd& u) const {
    const VectorXd change = u.array().exp() - origin_.array().exp();
    return (times_ + slopes_ * change).cwiseMax(0.05 * times_);
  }

  double loss(const VectorXd& u, const VectorXd& times, double scale) const {
    const VectorXd away = u - expected_;
    const Eigen::ArrayXd errors = residuals(times), squares = (errors / scale).square();
    return (weights_.array() * squares / (1 + squares / outliersOf(errors))).sum() +
           away.dot(precision_ * away) / 2;
  }

  // The loss is not convex, so this also starts from a wide scale, where it nearly is.
  VectorXd minimum(double scale, double radius) const {
    const VectorXd low = (origin_.array() - radius).max(least_.array()),
                   high = (origin_.array() + radius).min(most_.array());
    VectorXd best = origin_;
    for (const int doublings : {0, 1, static_cast<int>(std::log2(1 / scale))}) {
      VectorXd u = origin_;
      for (int width = 1 << doublings; width >= 1; width /= 2) {
        for (int i = 0; i < 40 && descend(u, width * scale, low, high); ++i) {
        }
      }
      if (loss(u, timesAt(u), scale) < loss(best, timesAt(best), scale)) best = u;
    }
    return best;
  }

  // Gauss and Newton's, with the weights of iteratively reweighted least squares.
  std::pair<MatrixXd, VectorXd> curvatureAndGradient(const VectorXd& u, double scale) const {
    const VectorXd times = timesAt(u);
    const Eigen::ArrayXd errors = residuals(times);
    const VectorXd weights =
        2 * weights_.array() / (scale * (1 + (errors / scale).square() / outliersOf(errors))).square();
    const VectorXd values = u.array().exp();
    const MatrixXd jacobian = precisions_.cwiseQuotient(times).asDiagonal() * slopes_ * values.asDiagonal();
    const MatrixXd weighted = jacobian.transpose() * weights.asDiagonal();
    return {weighted * jacobian + precision_, weighted * errors.matrix() + precision_ * (u - expected_)};
  }

 private:
  Eigen::ArrayXd residuals(const VectorXd& times) const {
    return precisions_.array() * (times.array() / measured_.array()).log();
  }

  Eigen::ArrayXd outliersOf(const Eigen::ArrayXd& errors) const {
    return outlier_ + (outlier_if_faster_ - outlier_) * (errors > 0).cast<double>();
  }

  // One step, with the unknowns that press against a bound held there. False once nothing is gained.
  bool descend(VectorXd& u, double scale, const VectorXd& low, const VectorXd& high) const {
    auto [curvature, gradient] = curvatureAndGradient(u, scale);
    for (Eigen::Index j = 0; j < u.size(); ++j) {
      if (gradient[j] > 0 ? u[j] > low[j] : u[j] < high[j]) {
        if (low[j] < high[j]) continue;
      }
      curvature.row(j).setZero();
      curvature.col(j).setZero();
      curvature(j, j) = 1;
      gradient[j] = 0;
    }
    const VectorXd step = curvature.ldlt().solve(-gradient);
    const double before = loss(u, timesAt(u), scale);
    for (int halvings = 0; halvings < 10; ++halvings) {
      const VectorXd next = (u + std::ldexp(1, -halvings) * step).cwiseMax(low).cwiseMin(high);
      if (const double gain = before - loss(next, timesAt(next), scale); gain > 0) {
        u = next;
        return gain > 1e-4;
      }
    }
    return false;
  }

  Rows rows_;
  double outlier_, outlier_if_faster_;
  VectorXd origin_, least_, most_, expected_, times_, measured_, weights_, precisions_;
  MatrixXd precision_, slopes_;
};

bool differs(const Problem& problem, const Estimate& estimate, std::size_t row, double time) {
  return std::abs(time - estimate.times[row]) >
         (problem.noise ? problem.noise(row) * estimate.times[row] : 0);
}

void takeSlopes(const Problem& problem, Estimate& estimate) {
  Problem::Request all{estimate.at, rowsOf(problem)};
  for (std::size_t j = 0; j < all.at.size(); ++j) {
    const double up = all.at[j] * (1 + kDifference);
    if (isFree(problem.unknowns[j]))
      all.at[j] = up <= problem.unknowns[j].most ? up : all.at[j] / (1 + kDifference);
  }
  // A time that a link sets does not change with all the unknowns at once, and so with none of them.
  const Vector with_all = problem.evaluate({all}).front();
  std::vector<Problem::Request> requests(all.at.size(), {estimate.at, {}});
  for (std::size_t j = 0; j < requests.size(); ++j) {
    requests[j].at[j] = all.at[j];
    for (std::size_t i = 0; i < all.rows.size() && isFree(problem.unknowns[j]); ++i) {
      if (problem.depends(all.rows[i], j) && differs(problem, estimate, all.rows[i], with_all[i]))
        requests[j].rows.push_back(all.rows[i]);
    }
  }
  const std::vector<Vector> answers = problem.evaluate(requests);
  estimate.slopes.assign(problem.measured.size(), Vector(requests.size()));
  for (std::size_t j = 0; j < requests.size(); ++j) {
    for (std::size_t i = 0; i < answers[j].size(); ++i) {
      const std::size_t row = requests[j].rows[i];
      if (differs(problem, estimate, row, answers[j][i]))
        estimate.slopes[row][j] = (answers[j][i] - estimate.times[row]) / (all.at[j] - estimate.at[j]);
    }
  }
}

// Schubert's update: the least change to the slopes that a row can have, which explains the step just tried.
void correctSlopes(const Problem& problem, std::size_t row, const Vector& at, double time,
                   Estimate& estimate) {
  Vector& slopes = estimate.slopes[row];
  double surprise = time - estimate.times[row], length = 0;
  Vector share(at.size());
  for (std::size_t j = 0; j < at.size(); ++j) {
    const double step = at[j] - estimate.at[j];
    surprise -= slopes[j] * step;
    // An unknown that counted for much is the likeliest cause, but one that did not may have begun to.
    const double weight = 0.02 + std::abs(slopes[j]) * estimate.at[j] / estimate.times[row];
    if (problem.depends(row, j)) share[j] = weight * step / (estimate.at[j] * estimate.at[j]);
    length += share[j] * step;
  }
  // The floor keeps a short step from blowing noise up into slopes.
  for (std::size_t j = 0; j < at.size(); ++j) slopes[j] += surprise * share[j] / (length + 1e-3);
}

}  // namespace

Problem without(Problem problem, const std::function<bool(std::size_t)>& is_left_out) {
  for (std::size_t row = 0; row < problem.weights.size(); ++row) {
    if (is_left_out(row)) problem.weights[row] = 0;
  }
  return problem;
}

Estimate linearise(const Problem& problem, const Vector& at) {
  Estimate estimate{at, Vector(problem.measured.size()), {}};
  const Rows rows = rowsOf(problem);
  const Vector times = problem.evaluate({{at, rows}}).front();
  for (std::size_t i = 0; i < rows.size(); ++i) estimate.times[rows[i]] = times[i];
  if (problem.on_step) problem.on_step(medianError(problem, estimate));
  takeSlopes(problem, estimate);
  return estimate;
}

Estimate extrapolate(const Problem& problem, Estimate estimate) {
  const Rows rows = rowsOf(problem);
  // The scale of outliers follows the errors, so each solution gives the next its scale.
  const Tangent tangent(problem, estimate);
  for (int pass = 0; pass < kStepsInRound; ++pass) {
    const VectorXd u = tangent.minimum(scaleOf(problem, estimate), kLongestStep);
    const VectorXd values = u.array().exp(), times = tangent.timesAt(u);
    estimate.at.assign(values.begin(), values.end());
    for (Eigen::Index i = 0; i < times.size(); ++i) estimate.times[rows[i]] = times[i];
  }
  return estimate;
}

Estimate improve(const Problem& problem, Estimate estimate,
                 const std::function<bool(std::size_t)>& evaluates) {
  const Rows rows = rowsOf(problem);
  Rows evaluated;
  std::ranges::copy_if(rows, std::back_inserter(evaluated), evaluates);
  double radius = kLongestStep;
  for (int step = 0; step < kStepsInRound && !rows.empty(); ++step) {
    const Tangent tangent(problem, estimate);
    const double scale = scaleOf(problem, estimate);
    const VectorXd u = tangent.minimum(scale, radius);
    const double before = tangent.loss(tangent.origin(), tangent.timesAt(tangent.origin()), scale);
    if (before - tangent.loss(u, tangent.timesAt(u), scale) < kLeastGain) break;

    const VectorXd values = u.array().exp();
    const Vector at(values.begin(), values.end());
    const Vector answers = problem.evaluate({{at, evaluated}}).front();
    VectorXd times = tangent.timesAt(u);
    auto answer = answers.begin();
    for (Eigen::Index i = 0; i < times.size(); ++i) {
      if (!std::ranges::binary_search(evaluated, rows[i])) continue;
      times[i] = *answer++;
      correctSlopes(problem, rows[i], at, times[i], estimate);
    }
    if (tangent.loss(u, times, scale) < before) {
      estimate.at = at;
      for (Eigen::Index i = 0; i < times.size(); ++i) estimate.times[rows[i]] = times[i];
    } else {
      radius = (u - tangent.origin()).lpNorm<Eigen::Infinity>() / 2;
    }
    if (problem.on_step) problem.on_step(medianError(problem, estimate));
  }
  return estimate;
}

Estimate refine(const Problem& problem, Estimate start, int rounds) {
  Estimate estimate = std::move(start);
  for (int round = 0; round < rounds; ++round) {
    if (round > 0) takeSlopes(problem, estimate);
    const Vector before = estimate.at;
    estimate = improve(problem, estimate, [](std::size_t /*row*/) { return true; });
    // Slopes that were taken nearer than they reach need not be taken again.
    const auto near = [](double a, double b) { return std::abs(std::log(a / b)) < kDifference / 2; };
    if (std::equal(before.begin(), before.end(), estimate.at.begin(), near)) break;
  }
  return estimate;
}

std::vector<std::optional<double>> deviationsOf(const Problem& problem, const Estimate& estimate) {
  const Tangent tangent(problem, estimate);
  // The scale of the loss is 1.5 median errors, and that is one standard deviation of normal noise.
  const MatrixXd curvature =
      tangent.curvatureAndGradient(tangent.origin(), 1.4 * scaleOf(problem, estimate)).first;
  const MatrixXd covariance = curvature.ldlt().solve(MatrixXd::Identity(curvature.rows(), curvature.cols()));
  std::vector<std::optional<double>> deviations(problem.unknowns.size());
  for (const std::size_t row : rowsOf(problem)) {
    for (Eigen::Index j = 0; j < covariance.rows(); ++j) {
      if (std::abs(estimate.slopes[row][j]) * estimate.at[j] > 0.005 * estimate.times[row])
        deviations[j] = std::sqrt(covariance(j, j));
    }
  }
  return deviations;
}

}  // namespace fabsim::calibration

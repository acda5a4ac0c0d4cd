#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "scenarios/measurements/measurement.hpp"

// Bounded, robust least squares for a model that is dear to evaluate. It fits the logarithms of times, with
// Geman and McClure's loss and a log-normal prior. Times are taken to be nearly linear in the unknowns, which
// are positive.
namespace fabsim::calibration {

using Vector = std::vector<double>;
using Rows = std::vector<std::size_t>;

struct Unknown {
  double least = 0, most = 0;  // equal for one that is fixed
  double expected = 0;         // the prior's centre
  double spread = 0;           // of its logarithm
  // Unknowns of one family also stray together, by this much.
  int family = 0;
  double family_spread = 0;
};

struct Problem {
  std::vector<Unknown> unknowns;
  Vector measured, weights;  // a row of weight 0 is never evaluated
  Vector precisions{};       // each row's errors are this many times smaller than most; empty if none are
  double outlier = 3;        // the most that a row of weight 1 can add to the loss
  double outlier_if_faster = outlier;  // likewise, if it was measured faster than the model has it

  struct Request {
    Vector at;
    Rows rows;
  };
  // The times of each request's rows.
  std::function<std::vector<Vector>(const std::vector<Request>&)> evaluate;

  // Asked only once the row has been evaluated.
  std::function<bool(std::size_t row, std::size_t unknown)> depends;

  // Likewise. The share of its time by which a row may change for no reason; may be empty.
  std::function<double(std::size_t row)> noise;

  std::function<void(double median_error)> on_step;  // may be empty
};

// The model near a point.
struct Estimate {
  Vector at, times;
  std::vector<Vector> slopes;  // for each row, by unknown
};

// The problem without the rows for which `is_left_out` holds.
Problem without(Problem problem, const std::function<bool(std::size_t row)>& is_left_out);

Estimate linearise(const Problem& problem, const Vector& at);

// Takes the slopes so many times in all, those of `start` among them. Between those, each step corrects them.
Estimate refine(const Problem& problem, Estimate start, int rounds);

// One such round, in which only some rows are evaluated, and the others follow their slopes.
Estimate improve(const Problem& problem, Estimate estimate,
                 const std::function<bool(std::size_t row)>& evaluates);

inline Estimate fit(const Problem& problem, const Vector& start, int rounds) {
  return refine(problem, linearise(problem, start), rounds);
}

// The fit that the slopes in hand promise, without evaluating anything. They may be of a problem with more
// rows.
Estimate extrapolate(const Problem& problem, Estimate estimate);

// The standard deviation of each unknown's logarithm; absent for one that changes no row.
std::vector<std::optional<double>> deviationsOf(const Problem& problem, const Estimate& estimate);

using measured::medianOf;

}  // namespace fabsim::calibration

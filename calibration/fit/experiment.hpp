#pragma once

#include <vector>

#include "calibration/fit/least_squares.hpp"
#include "calibration/predict/predict.hpp"

namespace fabsim::calibration {

// Poses the fit of some figures to some observations as a Problem. Its unknowns start at 1, and are factors
// on the figures' costs, so that one unknown can move several figures together.
class Experiment {
 public:
  explicit Experiment(const Effort& effort);
  Experiment(const Experiment&) = delete;
  Experiment& operator=(const Experiment&) = delete;

  // A parameter's value for the observations of one group.
  struct Figure {
    const Parameter* parameter = nullptr;
    int group = 0;
    double start = 0;
    std::vector<std::size_t> unknowns;

    double valueAt(const Vector& factors) const;
  };

  // `spread` is that of its logarithm. Unknowns of one `family` also stray together, by `family_spread`.
  std::size_t addUnknown(double spread, int family = 0, double family_spread = 0);
  // The parameter's limits bound the figure's first unknown.
  void addFigure(const Figure& figure);
  void addObservation(const Case& of, int group, const Observation& observation, double weight,
                      double precision = 1);

  const Problem& problem() const { return problem_; }
  Vector start() const { return Vector(problem_.unknowns.size(), 1); }
  const std::vector<Figure>& figures() const { return figures_; }
  const Case& caseOf(std::size_t row) const { return *entries_[row].of; }
  int groupOf(std::size_t row) const { return entries_[row].group; }

 private:
  struct Entry {
    const Case* of = nullptr;
    int group = 0;
    Observation observation;
    Prediction last{};
  };

  Figures figuresOf(int group, const Vector& factors) const;
  std::vector<Vector> evaluate(const std::vector<Problem::Request>& requests);

  Effort effort_;
  Problem problem_;
  std::vector<Figure> figures_;
  std::vector<Entry> entries_;
};

}  // namespace fabsim::calibration

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "calibration/fit/least_squares.hpp"
#include "calibration/predict/predict.hpp"

namespace fabsim::calibration {

// Poses the fit of some parameters to some observations as a Problem, whose unknowns are their costs.
class Experiment {
 public:
  explicit Experiment(const Effort& effort);
  Experiment(const Experiment&) = delete;
  Experiment& operator=(const Experiment&) = delete;

  // A parameter holds for the observations of its group. `prior` is in costs, and gets its bounds here.
  void addParameter(const Parameter& parameter, int group, double start, Unknown prior);
  void addObservation(const Case& of, int group, const Observation& observation, double weight);

  void setOutlier(double outlier) { problem_.outlier = outlier; }

  const Problem& problem() const { return problem_; }
  const Vector& start() const { return start_; }
  Figures figuresOf(int group, const Vector& costs) const;

  struct Column {
    const Parameter* parameter = nullptr;
    int group = 0;
  };
  struct Entry {
    const Case* of = nullptr;
    int group = 0;
    Observation observation;
    Route route{};  // as last simulated
  };
  const std::vector<Column>& columns() const { return columns_; }
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Vector> evaluate(const std::vector<Problem::Request>& requests);

  Effort effort_;
  Problem problem_;
  Vector start_;
  std::vector<Column> columns_;
  std::vector<Entry> entries_;
};

}  // namespace fabsim::calibration

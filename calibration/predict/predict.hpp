#pragma once

#include <vector>

#include "calibration/predict/case.hpp"
#include "calibration/predict/parameters.hpp"

namespace fabsim::calibration {

struct Prediction {
  double time_us = 0;
  Route route;
};

struct Question {
  const Case* of = nullptr;
  std::vector<Observation> observations;
  Figures figures;  // in place of the scenario's
};

// One answer for each observation of each question. Throws InputError if a simulated job fails.
std::vector<std::vector<Prediction>> predict(const std::vector<Question>& questions, int threads);

}  // namespace fabsim::calibration

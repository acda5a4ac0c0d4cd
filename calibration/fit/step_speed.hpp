#pragma once

#include "calibration/predict/predict.hpp"

namespace fabsim::calibration {

// `hosts.gpu.speed`, fitted so that the first job's step takes its `measured_step`.
struct SpeedFit {
  double before = 1, speed = 1;
  Time measured, time_before, time_after;
  double exposed = 0;  // the share of the fitted step that goes to communication
  std::vector<std::string> warnings;
  std::string profile;  // with the keys of the one that the scenario had
};

// Throws InputError.
SpeedFit fitSpeed(const Setup& setup, int threads);

std::string toText(const SpeedFit& fit);
std::string toJson(const SpeedFit& fit);

}  // namespace fabsim::calibration

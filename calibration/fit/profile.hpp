#pragma once

#include <string>
#include <vector>

#include "calibration/fit/calibrate.hpp"

// A calibration, for a scenario to name and for its user to read.
namespace fabsim::calibration {

// `origin` is a sentence for the first comment.
std::string profileOf(const std::string& gpu, const std::vector<Fitted>& fitted, const std::string& origin);
std::string profileOf(const Calibration& calibration, const Cases& cases);

std::string toText(const std::vector<Fitted>& fitted);
std::string toText(const Calibration& calibration, const Cases& cases);
std::string toJson(const Calibration& calibration, const Cases& cases);

}  // namespace fabsim::calibration

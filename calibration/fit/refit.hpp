#pragma once

#include <map>
#include <string>
#include <vector>

#include "calibration/fit/calibrate.hpp"

namespace fabsim::calibration {

struct Refit {
  std::string catalogue;  // the text, with the new figures
  std::string report;
  std::map<std::string, std::string> profiles;  // by cluster: the figures of a fit that left it out
};

// Fits every generation of the catalogue `text` at once, starting from its figures. Throws InputError.
Refit refit(const std::vector<Case>& cases, const std::string& text, const std::string& name, bool leave_out,
            const Effort& effort);

}  // namespace fabsim::calibration

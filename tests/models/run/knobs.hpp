#pragma once

#include <string>
#include <vector>

namespace fabsim::testing {

// A change that must change the result of a base scenario.
struct Knob {
  std::string base;
  std::string change;
  std::vector<std::string> given = {};  // before and after
};

struct Knobs {
  std::vector<Knob> knobs;
  std::vector<std::string> exempt;  // labels, other spellings of a key, and keys with one value so far
};

Knobs networkKnobs();
Knobs ncclKnobs();
Knobs trainingKnobs();

}  // namespace fabsim::testing

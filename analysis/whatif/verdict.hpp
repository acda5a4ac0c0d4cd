#pragma once

#include "analysis/whatif/compare.hpp"

namespace fabsim::whatif {

struct Side {
  const Variant& variant;
  const Sample& sample;
  std::size_t row = 0;

  const Reading& reading() const { return sample.first().readings[row]; }
};

// Gives a row whose sides both finished its margin and verdict, and says why if that is unclear.
void judgeTimes(const std::vector<KeyChange>& changes, const Side& before, const Side& after, Row& row);

// For a row whose time did not change. The comparison needs only its changes and findings.
std::string whyNoEffect(const Comparison& comparison, const Side& before, const Side& after);

// For a row that changed less than its links did, or that a default holds down: what hides the change. Else
// empty.
std::string whatHides(const Side& before, const Side& after);

}  // namespace fabsim::whatif

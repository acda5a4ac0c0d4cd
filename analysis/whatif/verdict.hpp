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

// One part of a step on both sides. It has no time on a side that lacks it.
struct PartChange {
  explain::StepPart before, after;

  double growth() const { return after.time_us - before.time_us; }
};

std::vector<PartChange> changesOfParts(const explain::StepSummary& before, const explain::StepSummary& after);

// Which parts and calls made the change, and which changes in calls are hidden. Empty if none changed.
std::string describeStepChange(const explain::StepSummary& before, const explain::StepSummary& after,
                               bool time_changed);

}  // namespace fabsim::whatif

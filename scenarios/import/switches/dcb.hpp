#pragma once

#include "scenarios/format/findings.hpp"
#include "scenarios/format/section.hpp"
#include "sim/units.hpp"

namespace fabsim::input {

// The switch that the commands are for.
struct DcbSwitch {
  std::string_view model;  // empty if none is given
  Bytes cell;
};

// Replaces Huawei's commands, `dcb`, by the keys of `pfc` that they stand for.
void expandDcb(const Section& pfc, const DcbSwitch& target, Findings& findings);

// Finds an `alpha_index` that the model does not have.
void checkAlphaIndex(const Section& pfc, std::string_view model, Findings& findings);

}  // namespace fabsim::input

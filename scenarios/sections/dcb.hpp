#pragma once

#include "scenarios/format/section.hpp"
#include "scenarios/sections/findings.hpp"

namespace fabsim::input {

// Replaces Huawei's line, `dcb`, by the keys of `pfc` that it stands for.
void expandDcb(const Section& pfc, Findings& findings);

}  // namespace fabsim::input

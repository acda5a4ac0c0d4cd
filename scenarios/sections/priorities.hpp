#pragma once

#include "scenarios/format/section.hpp"
#include "scenarios/scenario.hpp"

namespace fabsim::input {

// The PFC priorities under `name`. A careful operator protects those of the `measured` job.
PrioritySet readPfcPriorities(const Section& section, std::string_view name, PrioritySet measured);

}  // namespace fabsim::input

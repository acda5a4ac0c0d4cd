#pragma once

#include "scenarios/format/section.hpp"
#include "scenarios/scenario.hpp"

namespace fabsim::input {

// The PFC priorities under `name`. A careful operator protects those of the `measured` job.
PrioritySet readPfcPriorities(const Section& section, std::string_view name, PrioritySet measured);

// Reads `scheduling` of a NIC's or a switch's map.
Scheduling readScheduling(const Section& port, FabricType type);

Scheduling defaultScheduling(FabricType type);

}  // namespace fabsim::input

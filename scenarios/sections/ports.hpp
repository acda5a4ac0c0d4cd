#pragma once

#include <optional>

#include "scenarios/format/section.hpp"
#include "scenarios/scenario.hpp"

namespace fabsim::input {

// The PFC priorities under `name`. A careful operator protects those of the `measured` job.
PrioritySet readPfcPriorities(const Section& section, std::string_view name, PrioritySet measured);

// Reads `scheduling` of a NIC's or a switch's map.
Scheduling readScheduling(const Section& port, FabricType type);

Scheduling defaultScheduling(FabricType type);

// The two halves of congestion control: switches mark, and NICs react.

// From `congestion_control` of a NIC's map.
std::optional<Dcqcn> readDcqcn(const Section& nic, FabricType type);

// From `ecn` of the switches' map, on Ethernet.
std::optional<Ecn> readEcn(const Section& switches, FabricType type);

}  // namespace fabsim::input

#pragma once

#include <optional>

#include "scenarios/format/section.hpp"
#include "scenarios/scenario.hpp"

// The two halves of congestion control: switches mark, and NICs react.
namespace fabsim::input {

// From `congestion_control` of a NIC's map.
std::optional<Dcqcn> readDcqcn(const Section& nic, FabricType type);

// From `ecn` of the switches' map, on Ethernet.
std::optional<Ecn> readEcn(const Section& switches, FabricType type);

}  // namespace fabsim::input

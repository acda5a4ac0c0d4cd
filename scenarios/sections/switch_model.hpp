#pragma once

#include "scenarios/format/section.hpp"
#include "scenarios/scenario.hpp"

namespace fabsim::input {

// Writes the defaults that follow from the fabric's type and from `model` into the switches' map.
void fillFromSwitchModel(const Section& section, FabricType type);

// Null unless the user gave this key of the switches' map, with a value other than that default.
const Node* changedFromSwitchModel(const Section& section, FabricType type, std::string_view name);

}  // namespace fabsim::input

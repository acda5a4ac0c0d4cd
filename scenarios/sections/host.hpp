#pragma once

#include "scenarios/format/section.hpp"
#include "scenarios/scenario.hpp"
#include "scenarios/sections/nic.hpp"

namespace fabsim::input {

// From a map that has the host's `speed` beside the host keys. Leaves the name empty.
Host readOneHost(const Section& section, const NicContext& context);

// A NIC of this host by index or name. Throws InputError.
int findNic(const Node& where, std::string_view text, const Host& host);

}  // namespace fabsim::input

#pragma once

#include "scenarios/format/section.hpp"
#include "scenarios/host.hpp"

namespace fabsim::input {

// Fills in a host's defaults from the catalogue, and reads its GPUs, what joins them, and their proxies.
Host readGpus(const Section& section);

}  // namespace fabsim::input

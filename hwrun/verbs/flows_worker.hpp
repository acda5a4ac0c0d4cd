#pragma once

#include <cstddef>
#include <functional>

namespace fabsim::hwrun {

// Sends and receives one host's flows of one job, as protocol.hpp asks. Returns the exit code.
// `allocate` gives memory of a GPU, and is only called for flows that ask for it.
int serveFlows(const std::function<void*(int gpu, std::size_t bytes)>& allocate);

}  // namespace fabsim::hwrun

#pragma once

#include <cstdint>
#include <vector>

#include "models/nccl/operation.hpp"
#include "scenarios/measurements/trace.hpp"

namespace fabsim::nccl {

// The connections between hosts that carry anything, sorted by `from`, `to` and `channel`.
// Takes time in proportion to networkMessageCount().
std::vector<trace::Connection> networkSends(const Communicator& communicator, const Operation& operation);

// Counts without listing.
std::int64_t networkMessageCount(const Communicator& communicator, const Operation& operation);

}  // namespace fabsim::nccl

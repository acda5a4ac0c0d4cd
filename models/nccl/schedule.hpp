#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "models/nccl/communicator.hpp"
#include "models/nccl/operation.hpp"

namespace fabsim::nccl {

// Everything that one connection carries in one operation.
struct Send {
  int from = 0;
  int to = 0;
  int channel = 0;
  std::vector<std::pair<Bytes, std::int64_t>> messages;  // in order: size on the wire, repeats

  bool operator==(const Send&) const = default;
};

// The connections between hosts that carry anything, sorted by `from`, `to` and `channel`.
// Takes time in proportion to networkMessageCount().
std::vector<Send> networkSends(const Communicator& communicator, const Operation& operation);

// Counts without listing.
std::int64_t networkMessageCount(const Communicator& communicator, const Operation& operation);

}  // namespace fabsim::nccl

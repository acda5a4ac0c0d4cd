#pragma once

#include <set>
#include <vector>

#include "models/nccl/channel_search.hpp"
#include "models/nccl/communicator.hpp"

namespace fabsim::nccl {

// Joins the hosts' routes into the communicator's rings, trees and connections. `originals` says for each
// channel which of the first 2 x routes channels it repeats; the second half of those carry the second tree.
void wireChannels(const std::vector<const HostPlan*>& hosts, const std::vector<int>& originals,
                  const std::set<Algorithm>& algorithms, Communicator& communicator);

}  // namespace fabsim::nccl

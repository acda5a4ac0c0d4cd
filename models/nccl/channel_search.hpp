#pragma once

#include "models/nccl/host_paths.hpp"
#include "models/nccl/route_packing.hpp"

namespace fabsim::nccl {

// What NCCL finds on one host before the ranks compare notes.
struct HostPlan {
  HostPaths paths;
  Layout ring, tree;
};

HostPlan planHost(const HostShape& shape, bool networked);

}  // namespace fabsim::nccl

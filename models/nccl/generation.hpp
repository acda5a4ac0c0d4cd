#pragma once

#include <array>
#include <vector>

#include "models/nccl/release.hpp"

namespace fabsim::nccl {

// A planning figure in MB/s. No link is simulated at it.
using Bandwidth = int;

// In GB/s, for one host, two hosts, and more.
using CapByHosts = std::array<double, 3>;

// NCCL's planning and tuning figures for one generation of GPUs.
struct Generation {
  Bandwidth nvlink = 0;
  Bandwidth intel_socket_link = 0;                        // of the Xeons that such hosts come with
  std::vector<Bandwidth> speeds_alone, speeds_networked;  // what the search tries for a route, fastest first
  double ll_cap_alone = 0;                                // GB/s over all routes
  CapByHosts ring_ll128_cap, tree_ll128_cap, tree_cap;    // each route
  CapByHosts nvls_tree_cap{};                             // each head
  double nvls_efficiency = 0;
  double ring_plateau = 0;  // multiplies a large Simple ring's latency
};

inline constexpr Bandwidth kAmdSocketLink = 16'000;

Generation generationOf(int compute_capability, const Release& release);

}  // namespace fabsim::nccl

#pragma once

#include <array>
#include <compare>
#include <vector>

#include "models/nccl/host_paths.hpp"

namespace fabsim::nccl {

// A balanced tree meets the network at its first two GPUs, a plain one at its first, a ring at both ends.
enum class Pattern { BalancedTree, PlainTree, Ring };

// The way that one channel takes through a host.
struct Route {
  std::array<int, kMaxGpus> gpus{};  // in order
  int entry_nic = 0;                 // the first GPU's
  int exit_nic = 0;                  // any other GPU's
};

// GPUs 0, 1, 2 and so on, with NIC 0.
Route routeInBusOrder();

// What all the routes of a layout keep to.
struct Rules {
  Pattern pattern = Pattern::Ring;
  Bandwidth intra = 0;                   // each route's, between GPUs
  Bandwidth inter = 0;                   // each route's, to and from a NIC
  Distance reach = Distance::OneSwitch;  // the longest path allowed to a NIC
  Distance between_gpus = Distance::NvLink;
  bool same_order = true;  // all routes visit the GPUs alike
  bool cross_nic = false;  // a route may leave by another NIC than it entered by; rings do so in pairs

  auto operator<=>(const Rules&) const = default;  // NOLINT(modernize-use-nullptr): clang 14 errs
};

struct Layout {
  Rules rules;
  std::vector<Route> routes;
  int hops = 0;
  bool last_resort = false;  // nothing fitted, so NCCL takes one route in bus order

  int count() const { return static_cast<int>(routes.size()); }
};

struct Goal {
  bool networked = true;  // false when the job has one host
  int min_routes = 1;
  int max_routes = 1;
};

struct Packing {
  bool complete = false;  // it improved on `best` with as many routes as may be
  int steps_left = 0;
};

// Fits routes into the host's links by backtracking, for at most `steps` steps, and replaces `best` with
// every layout that beats it. NCCL's result depends on the order of trial and on where it runs out of steps,
// so both are kept.
Packing packRoutes(const HostPaths& host, const Goal& goal, const Rules& rules, int steps, Layout& best);

}  // namespace fabsim::nccl

#include "models/nccl/generation.hpp"

#include <cmath>

// The figures are NCCL 2.28.9's: graph/topo.h, graph/search.cc and graph/tuning.cc.
namespace fabsim::nccl {
namespace {

std::vector<Bandwidth> speeds(std::initializer_list<double> gigabytes_per_second) {
  std::vector<Bandwidth> result;
  for (const double speed : gigabytes_per_second)
    result.push_back(static_cast<Bandwidth>(std::lround(speed * 1000)));
  return result;
}

std::vector<Generation> listGenerations() {
  const auto early_alone = speeds({40, 30, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3});
  const auto early_networked =
      speeds({48, 30, 28, 24, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3, 2.4, 1.2, 0.24, 0.12});
  const Generation volta{.least_compute_capability = 0,
                         .pcie_generation = 3,
                         .nvlink = 20'000,
                         .intel_socket_link = 10'000,
                         .speeds_alone = early_alone,
                         .speeds_networked = early_networked,
                         .ll_cap_alone = 39,
                         .ring_ll128_cap = {20, 20, 20},
                         .tree_ll128_cap = {20, 20, 20},
                         .tree_cap = {26.5, 18.5, 10},
                         .ring_plateau = 1.9};
  const Generation ampere{.least_compute_capability = 80,
                          .pcie_generation = 4,
                          .nvlink = 20'000,
                          .intel_socket_link = 10'000,
                          .speeds_alone = early_alone,
                          .speeds_networked = early_networked,
                          .ll_cap_alone = 87.7,
                          .ring_ll128_cap = {20, 20, 20},
                          .tree_ll128_cap = {20, 20, 20},
                          .tree_cap = {24, 23.6, 17.8},
                          .ring_plateau = 1.4};
  const Generation hopper{
      .least_compute_capability = 90,
      .pcie_generation = 5,
      .nvlink = 20'600,
      .intel_socket_link = 22'000,
      .speeds_alone = speeds({60, 50, 40, 30, 24, 20, 15, 12, 11, 6, 3}),
      .speeds_networked = speeds({48, 45, 42, 40, 30, 24, 22, 20, 17.5, 15, 12, 6, 3, 2.4, 1.2, 0.24, 0.12}),
      .ll_cap_alone = 141,
      .ring_ll128_cap = {36.7, 36.7, 36.7},
      .tree_ll128_cap = {36.7, 36.7, 29},
      .tree_cap = {38.7, 41.4, 36},
      .ring_plateau = 1.4};
  const Generation blackwell{.least_compute_capability = 100,
                             .pcie_generation = 5,
                             .nvlink = 40'100,
                             .intel_socket_link = 40'000,
                             .speeds_alone = speeds({90, 80, 70, 60, 50, 40, 30, 24, 20, 19, 18}),
                             .speeds_networked = speeds({96, 48, 45.1, 42, 40, 30, 24, 22, 20, 17.5, 15, 12,
                                                         6, 3, 2.4, 1.2, 0.24, 0.12}),
                             .ll_cap_alone = 282,
                             .ring_ll128_cap = {73.4, 34.6, 73.4},
                             .tree_ll128_cap = {55.6, 31.67, 20},
                             .tree_cap = {70, 42.8, 24},
                             .ring_plateau = 1.4};
  return {blackwell, hopper, ampere, volta};
}

}  // namespace

const Generation& generationOf(int compute_capability) {
  static const std::vector<Generation> newest_first = listGenerations();
  for (const Generation& generation : newest_first) {
    if (compute_capability >= generation.least_compute_capability) return generation;
  }
  return newest_first.back();
}

}  // namespace fabsim::nccl

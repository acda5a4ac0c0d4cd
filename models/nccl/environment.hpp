#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "models/nccl/algorithm.hpp"
#include "scenarios/scenario.hpp"

namespace fabsim::nccl {

inline constexpr int kMaxChannels = 64;

// Every algorithm that NCCL_ALGO can name, modelled or not.
enum class NamedAlgorithm { Tree, Ring, CollNetDirect, CollNetChain, Nvls, NvlsTree, Pat };

// NCCL's spelling: "NVLSTree".
std::string_view nameOf(NamedAlgorithm algorithm);

// A job's NCCL_* variables, as they apply to its collective.
struct Environment {
  std::set<NamedAlgorithm> algorithms;
  std::optional<std::set<Protocol>> protocols;  // absent: all, but LL128 only where NCCL trusts it
  Bytes simple_buffer = mebibytes(4);
  int min_channels = 0;
  int max_channels = kMaxChannels;
  Transport transport{.service_level = 0, .timeout = 20, .retry_count = 7};
  int queue_pairs = 1;
  bool splits_data = false;
  std::vector<Finding> findings;
};

// `job` holds a CollectiveJob. Refuses what NCCL would reject, ignore or misread, and what is not modelled.
Environment readEnvironment(const SourceMap& source, const Job& job, FabricType fabric);

}  // namespace fabsim::nccl

#pragma once

#include <optional>
#include <set>
#include <vector>

#include "models/nccl/algorithm.hpp"
#include "models/nccl/route_packing.hpp"
#include "scenarios/scenario.hpp"

namespace fabsim::nccl {

// What the ranks agree on once each has searched its host: the least that any of them found.
struct Agreement {
  int hosts = 0;
  int gpus = 0;    // a host
  int routes = 0;  // through each host, for rings and trees alike
  Rules ring, tree;
  int compute_capability = 0;
  bool mixed_gpus = false;
  std::optional<CpuVendor> cpu;  // absent when hosts differ

  int ranks() const { return hosts * gpus; }
};

struct Choice {
  Algorithm algorithm = Algorithm::Ring;
  Protocol protocol = Protocol::Simple;
  double estimate_us = 0;  // it only ranks the candidates: no result is taken from it
};

// NCCL's choice of algorithm and protocol for one collective.
class Tuner {
 public:
  Tuner() = default;

  // Without `protocols`, LL128 is a candidate only where NCCL trusts it. There must be an algorithm.
  Tuner(const Agreement& agreement, Collective collective, int channels,
        const std::set<Algorithm>& algorithms, const std::optional<std::set<Protocol>>& protocols);

  Choice choose(Bytes size) const;

 private:
  struct Candidate {
    Algorithm algorithm;
    Protocol protocol;
    double latency_us;
    double gigabytes_per_second;
  };

  double estimate(const Candidate& candidate, Bytes size) const;

  std::vector<Candidate> candidates_;
  Bytes plateau_from_;
  double plateau_ = 1;
};

}  // namespace fabsim::nccl

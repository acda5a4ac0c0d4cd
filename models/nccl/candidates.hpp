#pragma once

#include <set>
#include <vector>

#include "models/nccl/environment.hpp"
#include "models/nccl/tuner.hpp"

namespace fabsim::nccl {

// The algorithms that NCCL may choose from for a job.
struct Candidates {
  std::set<Algorithm> modelled;   // never empty
  std::vector<Finding> findings;  // about the others
};

// `heads` is the number of a host's GPUs that NVLS could use, the least over the hosts.
// Refuses a job that NCCL_ALGO leaves without a modelled algorithm.
Candidates findCandidates(const SourceMap& source, const Job& job, const Environment& environment,
                          const Agreement& agreement, int heads);

}  // namespace fabsim::nccl

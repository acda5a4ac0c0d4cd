#pragma once

#include <set>
#include <vector>

#include "models/nccl/tuner.hpp"

namespace fabsim::nccl {

// The algorithms that the tuner may choose from. Refuses a job that its variables leave without any, unless
// its release of NCCL then falls back to another.
std::set<Algorithm> findCandidates(const SourceMap& source, const Job& job, const CallKind& call,
                                   const Environment& environment, const Agreement& agreement,
                                   std::vector<Finding>& findings);

}  // namespace fabsim::nccl

#pragma once

#include "models/cluster/cluster.hpp"
#include "models/simulation/result.hpp"
#include "scenarios/format/json_text.hpp"

namespace fabsim::html {

// What each role of the measured step did over time, in a size that does not grow with its tasks. Null unless
// a step finished.
Json describeStages(const Cluster& cluster, const RunResult& result);

}  // namespace fabsim::html

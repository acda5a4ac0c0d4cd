#pragma once

#include <string_view>
#include <vector>

#include "models/run/cluster.hpp"
#include "models/run/result.hpp"

namespace fabsim {

std::string_view nameOf(Severity severity);

// What is known without simulating.
std::vector<Finding> findingsOf(const Cluster& cluster);

// Those, then each kind of failure and drop as the first size met it.
std::vector<Finding> findingsOf(const Cluster& cluster, const RunResult& result);

}  // namespace fabsim

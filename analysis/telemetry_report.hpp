#pragma once

#include <string>

#include "models/run/cluster.hpp"
#include "models/run/result.hpp"

// What ports saw, as CSV.
namespace fabsim {

std::string countersCsv(const Cluster& cluster, const RunResult& result);
std::string seriesCsv(const Cluster& cluster, const RunResult& result);

}  // namespace fabsim

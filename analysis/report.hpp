#pragma once

#include <string>

#include "models/run/cluster.hpp"
#include "models/run/result.hpp"

// docs/results.md describes all four.
namespace fabsim {

std::string textReport(const Cluster& cluster, const RunResult& result);
std::string jsonReport(const Cluster& cluster, const RunResult& result);

// The first job's network messages. Both throw InputError if it is no collective or has too many to list.
std::string textSchedule(const Scenario& scenario);
std::string jsonSchedule(const Scenario& scenario);

}  // namespace fabsim

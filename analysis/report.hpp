#pragma once

#include <functional>
#include <string>

#include "models/cluster/cluster.hpp"
#include "models/simulation/options.hpp"
#include "models/simulation/result.hpp"

// docs/guides/predict.md and docs/reference/json.md describe them.
namespace fabsim {

// A plain table has only nccl-tests' columns. `fidelity` is the run's, whose tolerance its errors are held
// to.
std::string textReport(const Cluster& cluster, const RunResult& result, bool plain = false,
                       Fidelity fidelity = Fidelity::Auto);
std::string jsonReport(const Cluster& cluster, const RunResult& result, Fidelity fidelity = Fidelity::Auto);

// The first job's network messages, or of a training step what rank 0 calls. Both throw InputError if it is
// flows or has too many to list.
void printSchedule(const Scenario& scenario, const std::function<void(const std::string&)>& print);
std::string jsonSchedule(const Scenario& scenario);

// What ports saw, as CSV.

std::string countersCsv(const Cluster& cluster, const RunResult& result);
std::string seriesCsv(const Cluster& cluster, const RunResult& result);

}  // namespace fabsim

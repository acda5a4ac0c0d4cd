#pragma once

#include "models/run/cluster.hpp"

namespace fabsim {

// What is wrong between two NICs for one flow or connection of a job, as far as settings tell.
std::vector<Finding> findingsOnPath(const Cluster& cluster, std::size_t job, const Cluster::Traffic& traffic);

}  // namespace fabsim

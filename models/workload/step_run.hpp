#pragma once

#include <memory>
#include "models/cluster/network.hpp"
#include "models/workload/workload.hpp"

namespace fabsim {

// Every task of a training step, on every rank. The first job makes one step, and any other repeats it.
std::unique_ptr<Workload> startStep(Network& network, std::size_t job);

}  // namespace fabsim

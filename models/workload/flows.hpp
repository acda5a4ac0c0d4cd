#pragma once

#include <memory>
#include "models/cluster/network.hpp"
#include "models/workload/workload.hpp"

namespace fabsim {

std::unique_ptr<Workload> startFlows(Network& network, const FlowsJob& job, bool measured);

}  // namespace fabsim

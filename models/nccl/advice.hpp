#pragma once

#include "models/nccl/communicator.hpp"

namespace fabsim::nccl {

// Adds a finding for each variable that does nothing in this job, or the opposite of what it is set for.
void addAdvice(const Scenario& scenario, const Job& job, Communicator& communicator);

}  // namespace fabsim::nccl

#pragma once

#include <map>
#include <string>

#include "models/nccl/variable.hpp"

// Values that NCCL takes as it takes no value: NCCL_IB_TC=-1, NCCL_BUFFSIZE=-2, or an empty one.
namespace fabsim::nccl {

// Refuses a negative value that only a release after 2.`minor` takes so.
bool meansUnset(const Variable& variable, int minor);

// The job's variables, less those with such a value.
std::map<std::string, std::string> variablesSet(const NcclJob& job);

}  // namespace fabsim::nccl

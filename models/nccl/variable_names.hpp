#pragma once

#include <string>
#include <vector>

namespace fabsim::nccl {

// Every environment variable that NCCL 2.28 reads.
const std::vector<std::string>& variableNames();

}  // namespace fabsim::nccl

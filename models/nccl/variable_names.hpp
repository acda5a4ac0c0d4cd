#pragma once

#include "scenarios/format/text.hpp"

namespace fabsim::nccl {

// Every environment variable that NCCL 2.28 reads.
input::Words variableNames();

}  // namespace fabsim::nccl

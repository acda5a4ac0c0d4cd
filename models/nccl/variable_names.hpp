#pragma once

#include "scenarios/format/text.hpp"

namespace fabsim::nccl {

// Every environment variable that some release from 2.10 to 2.30 reads.
input::Words variableNames();

}  // namespace fabsim::nccl

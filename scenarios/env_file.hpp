#pragma once

#include <map>
#include <string>
#include <vector>

#include "scenarios/finding.hpp"

namespace fabsim {

struct Assignment {
  std::string value;
  std::string place;  // "file:line"
};

struct EnvFiles {
  std::map<std::string, Assignment> variables;
  std::vector<Finding> findings;  // about the first job
};

// The NCCL_ variables that job scripts and files named nccl.conf set. Later scripts win, and as in NCCL an
// nccl.conf only adds what is still unset. No script is run: a value keeps any `$`. Throws InputError.
EnvFiles readEnvFiles(const std::vector<std::string>& files);

}  // namespace fabsim

#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace fabsim {

struct Assignment {
  std::string value;
  std::string place;  // "file:line"
};

// The NCCL_ variables that nccl.conf or a job script sets, with `export`, mpirun's -x or plainly. The script
// is not run: a value keeps any `$`. Throws InputError.
std::map<std::string, Assignment> readEnvFile(const std::filesystem::path& file);

}  // namespace fabsim

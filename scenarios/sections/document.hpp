#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "scenarios/format/node.hpp"
#include "scenarios/scenario.hpp"
#include "scenarios/sections/hosts.hpp"

namespace fabsim::input {

struct Document {
  Scenario scenario;
  Node resolved;  // the file's tree with every default written in
  ResolvedHosts hosts;
};

// `file` names the text in errors, and other files are relative to it. Throws InputError.
Document readDocument(const std::string& yaml, const std::filesystem::path& file,
                      const std::vector<std::string>& settings);

}  // namespace fabsim::input

#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "scenarios/scenario.hpp"

namespace fabsim {

// `settings` are the `--set KEY=VALUE` arguments. Both throw InputError.
Scenario loadScenario(const std::filesystem::path& file, const std::vector<std::string>& settings = {});

// Errors call the text "scenario.yaml".
Scenario parseScenario(const std::string& yaml, const std::vector<std::string>& settings = {});

}  // namespace fabsim

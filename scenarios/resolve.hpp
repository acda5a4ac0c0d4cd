#pragma once

#include <filesystem>
#include <string>
#include <vector>

// The scenario with every default filled in. Either form loads to the same hosts, fabric and jobs.
// Arguments and errors are those of loadScenario; the text ends with a newline.
namespace fabsim {

// Comments give each value's origin.
std::string resolveToYaml(const std::filesystem::path& file, const std::vector<std::string>& settings = {});

std::string resolveToJson(const std::filesystem::path& file, const std::vector<std::string>& settings = {});

}  // namespace fabsim

#pragma once

#include <filesystem>
#include <string>

#include "scenarios/format/node.hpp"

// YAML text to nodes, within the limits of limits.hpp. Everything here throws InputError.
namespace fabsim::input {

// `context` starts the message when the file cannot be read.
std::string readFile(const std::filesystem::path& file, const std::string& context = "");

// Places are "name:line".
Node readYaml(const std::string& text, const std::string& name);

// Every node gets the same place.
Node readYamlValue(const std::string& text, const std::string& place);

}  // namespace fabsim::input

#pragma once

#include <filesystem>

#include "scenarios/format/yaml.hpp"

namespace fabsim::input {

// Replaces each `topology_xml` of the checked tree by the host keys that its file stands for, beneath those
// that are given. Throws InputError.
void inlineTopologyXml(Node& root, const std::filesystem::path& folder, FileTexts& files);

}  // namespace fabsim::input

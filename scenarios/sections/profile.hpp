#pragma once

#include <filesystem>

#include "scenarios/sections/fabric.hpp"

namespace fabsim::input {

// Replaces `profile` in the checked tree by that file's keys, beneath those that are given. Throws
// InputError.
void inlineProfile(Node& root, const std::filesystem::path& folder, FileTexts& files);

}  // namespace fabsim::input

#pragma once

#include <optional>

#include "scenarios/sections/document.hpp"

namespace fabsim::input {

// Defaults that follow a `--set` can repair the very fault that it was meant to show.
std::optional<Finding> defaultsFollowed(const Document& file_alone, const Document& with_settings);

}  // namespace fabsim::input

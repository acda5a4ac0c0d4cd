#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace fabsim::input {

// Throws InputError, which starts with `name`.
nlohmann::ordered_json parseJson(const std::string& text, const std::string& name);

// Down to `levels`, each member gets a line of its own; that keeps files short and their changes readable.
std::string printJson(const nlohmann::ordered_json& json, int levels);

}  // namespace fabsim::input

#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace fabsim {

using Json = nlohmann::ordered_json;

// With a line end. Bytes that are no UTF-8, as in a user's names, are replaced. An indent of -1 gives one
// line.
inline std::string dumpJson(const Json& json, int indent = 1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace fabsim

namespace fabsim::input {

// Throws InputError, which starts with `name`.
nlohmann::ordered_json parseJson(const std::string& text, const std::string& name);

// Down to `levels`, each member gets a line of its own; that keeps files short and their changes readable.
std::string printJson(const nlohmann::ordered_json& json, int levels);

}  // namespace fabsim::input

#include "scenarios/format/json_text.hpp"

#include <fmt/core.h>

#include "scenarios/format/text.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim::input {
namespace {

constexpr int kMostDepth = 32;

void print(const Json& json, int levels, const std::string& indent, std::string& text) {
  if (levels == 0 || !json.is_structured() || json.empty()) {
    text += json.dump(-1, ' ', false, Json::error_handler_t::replace);
    return;
  }
  text += json.is_object() ? '{' : '[';
  for (auto member = json.begin(); member != json.end(); ++member) {
    text += (member == json.begin() ? "\n " : ",\n ") + indent;
    if (json.is_object()) {
      print(member.key(), 0, indent, text);
      text += ": ";
    }
    print(*member, levels - 1, indent + ' ', text);
  }
  text += '\n' + indent + (json.is_object() ? '}' : ']');
}

}  // namespace

Json parseJson(const std::string& text, const std::string& name) {
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kMostDepth)
      throw InputError(fmt::format("{}: is nested more than {} deep", name, kMostDepth));
    return true;
  };
  try {
    return Json::parse(text, limit_depth);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw InputError(
        fmt::format("{}: is not JSON in UTF-8:{}", name, oneLine(cause.substr(cause.find(']') + 1, 200))));
  }
}

std::string printJson(const Json& json, int levels) {
  std::string text;
  print(json, levels, "", text);
  return text + '\n';
}

}  // namespace fabsim::input

#include "scenarios/sections/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace fabsim::input {
namespace {

using PlacesByPath = std::map<std::string, std::string>;

void collectSettings(const Node& node, PlacesByPath& settings) {
  if (node.children.empty() && !node.isMap() && node.fromCommandLine()) settings[node.path] = node.place;
  for (const Node& child : node.children) collectSettings(child, settings);
}

}  // namespace

void Findings::add(const Finding& finding) {
  if (std::find(findings_.begin(), findings_.end(), finding) == findings_.end()) findings_.push_back(finding);
}

void Findings::inert(const Node* key, std::string_view because, std::string_view fix) {
  if (key == nullptr) return;
  add({"inert", Severity::Warning, key->path,
       fmt::format("{} has no effect, because {}.", key->path, because), std::string(fix)});
}

void Findings::maskedSettings(const Node& before, const Node& after, const Node& cause) {
  PlacesByPath set;
  collectSettings(before, set);
  if (set.empty()) return;
  PlacesByPath kept;
  collectSettings(after, kept);
  for (const auto& [path, place] : set) {
    if (kept.contains(path)) continue;
    add({"masked-setting", Severity::Warning, cause.path,
         fmt::format("{} does not apply where {} ({}) sets the same key.", place, cause.path, cause.place),
         fmt::format("Set it under {} too, if it should apply there.", cause.path)});
  }
}

}  // namespace fabsim::input

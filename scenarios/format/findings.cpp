#include "scenarios/format/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace fabsim::input {
namespace {

// By their position, since a value that was merged in keeps the path that it came from.
using Leaves = std::map<std::string, const Node*>;

void collectLeaves(const Node& node, const std::string& position, Leaves& leaves) {
  if (node.children.empty() && !node.isMap()) leaves[position] = &node;
  int index = 0;
  for (const Node& child : node.children)
    collectLeaves(child, position + "." + (node.isMap() ? child.name : std::to_string(index++)), leaves);
}

// What an override puts in place of a key that it takes from an entry of `nics`, or null.
const Node* replacementOf(const std::string& position, const Node& cause) {
  constexpr std::string_view kListed = ".nics.";
  const auto key = position.find('.', kListed.size());
  if (!position.starts_with(kListed) || key == std::string::npos) return nullptr;
  Leaves leaves;
  collectLeaves(cause, "", leaves);
  const Node* shared = leaves[".nic" + position.substr(key)];
  return shared != nullptr ? shared : leaves[position.substr(key)];
}

}  // namespace

void Findings::add(const Finding& finding) {
  if (std::ranges::count(findings_, finding) == 0) findings_.push_back(finding);
}

void Findings::inert(const Node* key, std::string_view because, std::string_view fix) {
  if (key == nullptr) return;
  add({"inert", Severity::Warning, key->path,
       fmt::format("{} has no effect, because {}.", key->path, because), std::string(fix)});
}

void Findings::maskedSettings(const Node& before, const Node& after, const Node& cause) {
  Leaves old_leaves, new_leaves;
  collectLeaves(before, "", old_leaves);
  collectLeaves(after, "", new_leaves);
  for (const auto& [position, set] : old_leaves) {
    if (!set->fromCommandLine()) continue;
    const Node* now = new_leaves.contains(position) ? new_leaves[position] : replacementOf(position, cause);
    if (now != nullptr && (now->fromCommandLine() || now->text == set->text)) continue;
    add({"masked-setting", Severity::Warning, cause.path,
         fmt::format("{} does not apply where {} ({}) sets the same key.", set->place, cause.path,
                     cause.place),
         fmt::format("Set it under {} too, if it should apply there.", cause.path)});
  }
}

}  // namespace fabsim::input

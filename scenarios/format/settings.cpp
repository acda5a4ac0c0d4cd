#include <fmt/core.h>

#include <algorithm>

#include "scenarios/format/key.hpp"
#include "scenarios/format/limits.hpp"
#include "scenarios/format/yaml.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim::input {
namespace {

// Walks down a dotted path, making what is missing on the way.
class Cursor {
 public:
  Cursor(Node& root, const Key& key, std::string place)
      : node_(&root), key_(&key), place_(std::move(place)) {}

  void enter(std::string_view name) {
    expandShorthand(*node_, key_);
    if (key_ != nullptr) splitAtCommas(*node_, *key_);
    const auto index = digitsValue(name);
    if (node_->kind == Node::Kind::Empty) {
      node_->kind = index && key_ != nullptr && key_->takesList() ? Node::Kind::List : Node::Kind::Map;
    }
    if (node_->isScalar()) refuse("is a single value, so it can only be set whole");
    if (node_->isList() && !index) refuse(fmt::format("is a list, so '{}' must be an index", excerpt(name)));
    parent_ = node_;
    if (node_->isList()) {
      enterItem(*index);
    } else {
      enterMember(name);
    }
    path_ += (path_.empty() ? "" : ".") + excerpt(name);
  }

  void set(const Node& value) { merge(*node_, value, key_); }

  void remove() {
    parent_->children.remove_if([this](const Node& child) { return &child == node_; });
  }

  // Whether the key was there before the walk. Throws InputError if the format has no such key.
  bool wasGiven() const {
    if (made_ && !unknown_.empty()) throw InputError(unknown_);
    return !made_;
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}: {}", place_, path_, cause));
  }

  void enterItem(std::int64_t index) {
    const auto size = std::ssize(node_->children);
    if (index > size)
      refuse(fmt::format("has {} items, counted from 0, so there is no item {}", size, index));
    node_ = index == size ? &make("") : &*std::next(node_->children.begin(), index);
    key_ = key_ != nullptr && key_->takesList() ? &key_->item.front() : nullptr;
  }

  void enterMember(std::string_view name) {
    Node* member = node_->find(name);
    node_ = member != nullptr ? member : &make(name);
    const Key* declared = key_ != nullptr ? key_->member(name) : nullptr;
    if (key_ != nullptr && declared == nullptr) {
      unknown_ = fmt::format("{}: {}{}{}: unknown key{}", place_, path_, path_.empty() ? "" : ".",
                             excerpt(name), key_->suggestionFor(name));
    }
    key_ = declared;
  }

  Node& make(std::string_view name) {
    Node& child = node_->children.emplace_back();
    child.name = name;
    child.place = place_;
    made_ = true;
    return child;
  }

  Node* node_;
  Node* parent_ = nullptr;
  const Key* key_;
  std::string place_;
  std::string path_;
  std::string unknown_;  // the error for a name on the way that is not declared
  bool made_ = false;
};

}  // namespace

void applySetting(Node& root, const Key& root_key, const std::string& setting) {
  const std::string place = "--set " + excerpt(setting);
  const auto equals = setting.find('=');
  const Words names = split(trimmed(std::string_view(setting).substr(0, equals)), '.');
  if (equals == std::string::npos || std::ranges::count(names, "") > 0) {
    throw InputError(place + ": expected KEY=VALUE, such as hosts.nic.mtu=4200");
  }
  if (names.size() > kMaxDepth)
    throw InputError(fmt::format("{}: nested more than {} deep", place, kMaxDepth));

  const auto walk = [&](Node& tree) {
    Cursor cursor(tree, root_key, place);
    for (const std::string_view name : names) cursor.enter(name);
    return cursor;
  };
  if (!asksForDefault(setting)) return walk(root).set(readYamlValue(setting.substr(equals + 1), place));
  // The walk makes the maps on its way, and an empty map may turn something on.
  Node scratch = root;
  if (walk(scratch).wasGiven()) walk(root).remove();
}

bool asksForDefault(std::string_view setting) {
  const std::string_view value = trimmed(setting.substr(setting.find('=') + 1));
  return value == "~" || equalIgnoringCase(value, "null");
}

}  // namespace fabsim::input

#include "scenarios/format/settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/format/check.hpp"
#include "scenarios/format/limits.hpp"
#include "scenarios/format/yaml_reader.hpp"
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
    if (made_) refuse("is not given, so it cannot be removed");
    parent_->children.remove_if([this](const Node& child) { return &child == node_; });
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
    key_ = key_ != nullptr ? key_->member(name) : nullptr;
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
  bool made_ = false;
};

}  // namespace

void applySetting(Node& root, const Key& root_key, const std::string& setting) {
  const std::string place = "--set " + excerpt(setting);
  const auto equals = setting.find('=');
  const Words names = split(trimmed(std::string_view(setting).substr(0, equals)), '.');
  if (equals == std::string::npos || std::find(names.begin(), names.end(), "") != names.end()) {
    throw InputError(place + ": expected KEY=VALUE, such as hosts.nic.mtu=4200");
  }
  if (names.size() > kMaxDepth)
    throw InputError(fmt::format("{}: nested more than {} deep", place, kMaxDepth));

  Cursor cursor(root, root_key, place);
  for (const std::string_view name : names) cursor.enter(name);
  const std::string value = setting.substr(equals + 1);
  if (value == "null") return cursor.remove();
  cursor.set(readYamlValue(value, place));
}

}  // namespace fabsim::input

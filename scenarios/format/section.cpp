#include "scenarios/format/section.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace fabsim::input {
namespace {

std::string originOf(std::string_view rule, std::string_view source) {
  std::string origin = "default";
  if (!rule.empty()) origin += fmt::format(": {}", rule);
  if (!source.empty()) origin += fmt::format(" ({})", source);
  return origin;
}

}  // namespace

const Key& Section::declared(std::string_view name) const {
  const Key* member = key_->member(name);
  if (member == nullptr) throw std::logic_error(node_->pathOf(name) + " is read but not declared");
  return *member;
}

const Node* Section::given(std::string_view name) const {
  const Node* member = node_->find(declared(name).name);
  return member != nullptr && member->origin.empty() ? member : nullptr;
}

const Node* Section::changed(std::string_view name) const {
  return changedFrom(name, declared(name).fallback);
}

const Node* Section::changedFrom(std::string_view name, std::string_view usual) const {
  const Node* member = given(name);
  if (member == nullptr || usual.empty()) return member;
  Node fallback = Node::scalar(std::string(usual));
  check(fallback, declared(name));
  return member->text == fallback.text ? nullptr : member;
}

const Node& Section::get(std::string_view name) const {
  if (const Node* member = node_->find(name)) return *member;
  const Key& member = declared(name);
  if (factory_ && !member.factory_fallback.empty()) {
    return getOr(name, std::string(member.factory_fallback), "factory default");
  }
  if (member.fallback.empty()) {
    Node missing;
    missing.place = node_->place;
    missing.path = node_->pathOf(name);
    missing.refuse("is missing; expected " + member.forms());
  }
  return getOr(name, std::string(member.fallback), originOf("", member.source));
}

const Node& Section::getOr(std::string_view name, Node value, std::string_view origin) const {
  if (const Node* member = node_->find(name)) return *member;
  const Key& member = declared(name);
  value.path = node_->pathOf(name);
  value.place = node_->place;
  value.origin = origin.empty() ? originOf(member.rule, member.source) : origin;
  for (Node& item : value.children) item.place = value.place;
  check(value, member);
  return node_->put(name, std::move(value));
}

const Node& Section::getOr(std::string_view name, std::string text, std::string_view origin) const {
  return getOr(name, Node::scalar(std::move(text)), origin);
}

const Node& Section::getOr(std::string_view name, std::int64_t number, std::string_view origin) const {
  return getOr(name, std::to_string(number), origin);
}

void Section::fillDefaults() const {
  for (const Key& member : key_->members) {
    if (!member.fallback.empty()) get(member.name);
  }
}

Section Section::section(std::string_view name) const {
  getOr(name, Node::of(Node::Kind::Map));
  Node& member = *node_->find(name);
  expandShorthand(member, &declared(name));
  return {member, declared(name), factory_};
}

std::vector<Section> Section::items(std::string_view name) const {
  get(name);
  std::vector<Section> sections;
  for (Node& item : node_->find(name)->children)
    sections.emplace_back(item, declared(name).item.front(), factory_);
  return sections;
}

void Section::refuseBeside(std::string_view name, const Words& others) const {
  const Node* first = given(name);
  if (first == nullptr) return;
  for (const std::string_view other : others) {
    if (const Node* second = given(other)) {
      second->refuse(fmt::format("conflicts with {} at {}; give only one of them", name, first->place));
    }
  }
}

void Section::exclude(const Words& names, std::string_view cause) const {
  for (const std::string_view name : names) {
    if (const Node* member = given(name)) member->refuse(cause);
    node_->erase(name);
  }
}

}  // namespace fabsim::input

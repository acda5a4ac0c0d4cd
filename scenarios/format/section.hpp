#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/format/key.hpp"
#include "scenarios/format/node.hpp"

namespace fabsim::input {

// A checked map beside its declaration. Reading a key that was left out writes its default into the map,
// so that once a scenario has been read, its tree is the resolved scenario.
class Section {
 public:
  Section(Node& node, const Key& key, bool factory) : node_(&node), key_(&key), factory_(factory) {}

  Node& node() const { return *node_; }
  const Key& key() const { return *key_; }
  bool factory() const { return factory_; }

  // Null unless the user gave it.
  const Node* given(std::string_view name) const;

  // Null unless the user gave it, with a value other than the declared default.
  const Node* changed(std::string_view name) const;

  // The same where the default is `usual`, as other keys have made it.
  const Node* changedFrom(std::string_view name, std::string_view usual) const;

  // The value, or else the declared default. Refuses a missing key that has none.
  const Node& get(std::string_view name) const;

  // The value, or else this one, whose origin is the declared rule unless `origin` says otherwise.
  const Node& getOr(std::string_view name, Node value, std::string_view origin = "") const;
  const Node& getOr(std::string_view name, std::string text, std::string_view origin = "") const;
  const Node& getOr(std::string_view name, std::int64_t number, std::string_view origin = "") const;

  // Absent unless the user gave it.
  template <class T>
  std::optional<T> ifGiven(std::string_view name) const {
    const Node* node = given(name);
    return node == nullptr ? std::nullopt : std::optional(node->as<T>());
  }

  // The value or its default; absent if that is `word`, such as "off".
  template <class T>
  std::optional<T> unless(std::string_view name, std::string_view word) const {
    const Node& node = get(name);
    return node.text == word ? std::nullopt : std::optional(node.as<T>());
  }

  // For an enumeration that is in the order of the key's words.
  template <class Enum>
  Enum choice(std::string_view name) const {
    const Words& words = declared(name).words;
    return static_cast<Enum>(std::find(words.begin(), words.end(), get(name).text) - words.begin());
  }

  // Writes in every declared default, for keys that no model reads.
  void fillDefaults() const;

  // The map of that name, made if missing.
  Section section(std::string_view name) const;

  // The items of a list of maps, which must be present.
  std::vector<Section> items(std::string_view name) const;

  // Refuses any of `others` that is given beside `name`.
  void refuseBeside(std::string_view name, const Words& others) const;

  // For keys that this equipment lacks: refuses any that is given, and takes their defaults out again.
  void exclude(const Words& names, std::string_view cause) const;

 private:
  const Key& declared(std::string_view name) const;

  Node* node_;
  const Key* key_;
  bool factory_;
};

// The list has as many items as the array.
template <class Number, std::size_t Count>
void readList(const Node& list, std::array<Number, Count>& numbers) {
  std::ranges::transform(list.children, numbers.begin(), &Node::as<Number>);
}

template <class Numbers>
Node listOf(const Numbers& numbers) {
  Node list = Node::of(Node::Kind::List);
  for (const auto number : numbers) list.children.push_back(Node::scalar(std::to_string(number)));
  return list;
}

}  // namespace fabsim::input

#include "scenarios/format/key.hpp"

#include <fmt/core.h>

#include <utility>

namespace fabsim::input {

Key& Key::text() {
  unit = Unit::Text;
  return *this;
}

Key& Key::integer(std::int64_t least, std::int64_t most) {
  return quantity(Unit::Integer, std::to_string(least), std::to_string(most));
}

Key& Key::quantity(Unit of, std::string_view least, std::string_view most) {
  unit = of;
  lowest = Node::scalar(std::string(least));
  highest = Node::scalar(std::string(most));
  readQuantity(lowest, unit);
  readQuantity(highest, unit);
  return *this;
}

Key& Key::oneOf(Words choices) {
  words = std::move(choices);
  return *this;
}

Key& Key::list(const Key& of, int least, int most) {
  item = {of};
  least_items = least;
  most_items = most;
  return *this;
}

Key& Key::map(std::vector<Key> of) {
  members = std::move(of);
  return *this;
}

Key& Key::anyNames(const Key& of) {
  any_names = true;
  return map({of});
}

Key& Key::shortFor(std::string_view member_name) {
  shorthand = member_name;
  return oneOf(member(member_name)->words);
}

Key& Key::emptyMapAs(std::string_view word) {
  empty_map_word = word;
  return *this;
}

Key& Key::byDefault(std::string_view value, std::string_view from) {
  fallback = value;
  source = from;
  return *this;
}

Key& Key::fromFactory(std::string_view value) {
  factory_fallback = value;
  return *this;
}

Key& Key::derived(std::string_view how, std::string_view from) {
  rule = how;
  source = from;
  return *this;
}

Key& Key::fromCatalogue() { return derived("from the catalogue"); }

Key& Key::notModelled() {
  modelled = false;
  return *this;
}

Key& Key::notModelled(Words choices) {
  words_not_modelled = std::move(choices);
  return *this;
}

const Key* Key::member(std::string_view member_name) const {
  for (const Key& candidate : members) {
    if (any_names || equalIgnoringCase(candidate.name, member_name)) return &candidate;
  }
  return nullptr;
}

std::string Key::suggestionFor(std::string_view unknown_member) const {
  Words names;
  for (const Key& known : members) names.push_back(known.name);
  return suggestion(unknown_member, names);
}

std::string Key::forms() const {
  std::vector<std::string> all;
  if (unit == Unit::Text) {
    all.emplace_back(describe(unit));
  } else if (unit != Unit::None) {
    all.push_back(lowest.text == highest.text
                      ? lowest.text
                      : fmt::format("{} from {} to {}", describe(unit), lowest.text, highest.text));
  }
  if (!words.empty()) all.push_back(joined(words, ", "));
  if (takesList() && item.front().modelled) {
    all.push_back(fmt::format("a list of {}{}, each {}", least_items == most_items ? "" : "up to ",
                              most_items, item.front().forms()));
  } else if (takesList()) {
    all.emplace_back("an empty list");
  }
  if (takesMap()) all.emplace_back("a map");
  return joined(Words(all.begin(), all.end()), "; or ");
}

void expandShorthand(Node& node, const Key* key) {
  if (key == nullptr || !node.isScalar()) return;
  const bool empty = !key->empty_map_word.empty() && equalIgnoringCase(node.text, key->empty_map_word);
  if (!empty && key->shorthand.empty()) return;
  Node member = node;
  node.kind = Node::Kind::Map;
  node.text.clear();
  if (!empty) node.put(key->shorthand, std::move(member));
}

void merge(Node& base, const Node& over, const Key* key) {
  if (over.isMap()) expandShorthand(base, key);
  if (!base.isMap() || !over.isMap()) {
    std::string name = std::move(base.name);
    base = over;
    base.name = std::move(name);
    return;
  }
  for (const Node& member : over.children) {
    Node* present = base.find(member.name);
    // A name that `over` itself repeats is kept twice, so that check() reports it.
    if (present == nullptr || over.find(member.name) != &member) {
      base.children.push_back(member);
    } else {
      merge(*present, member, key == nullptr ? nullptr : key->member(member.name));
    }
  }
}

}  // namespace fabsim::input

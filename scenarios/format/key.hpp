#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/format/node.hpp"
#include "scenarios/format/quantities.hpp"
#include "scenarios/format/text.hpp"

namespace fabsim::input {

inline constexpr std::string_view kAssumed = "assumed";

// The one declaration of a scenario key. It may take several forms: a scalar, a list and a map.
struct Key {
  Key(std::string_view key_name, std::string_view key_help) : name(key_name), help(key_help) {}

  Key& text();
  Key& integer(std::int64_t least, std::int64_t most);
  Key& quantity(Unit of, std::string_view least, std::string_view most);
  Key& oneOf(Words choices);
  Key& list(const Key& of, int least, int most);
  Key& map(std::vector<Key> of);
  Key& anyNames(const Key& of);                 // a map whose names the user chooses
  Key& shortFor(std::string_view member_name);  // a scalar stands for the map with only this member
  Key& emptyMapAs(std::string_view word);       // this word stands for the map with all its defaults

  Key& byDefault(std::string_view value, std::string_view from = "");
  Key& fromFactory(std::string_view value);  // the default under `defaults: factory`
  Key& derived(std::string_view how, std::string_view from = "");
  Key& fromCatalogue();

  Key& notModelled();
  Key& notModelled(Words choices);

  // In any letter case; null if there is none.
  const Key* member(std::string_view member_name) const;

  std::string suggestionFor(std::string_view unknown_member) const;
  bool takesScalar() const { return unit != Unit::None || !words.empty(); }
  bool takesMap() const { return !members.empty(); }
  bool takesList() const { return !item.empty(); }

  // The forms it takes and their ranges, for messages and the reference.
  std::string forms() const;

  std::string_view name, help;

  Unit unit = Unit::None;
  Node lowest, highest;
  Words words;

  std::vector<Key> item;  // at most one
  int least_items = 0, most_items = 0;

  std::vector<Key> members;
  bool any_names = false;
  std::string_view shorthand, empty_map_word;

  std::string_view fallback, factory_fallback;
  std::string_view rule;    // in words, for a default that depends on other keys
  std::string_view source;  // of the default; empty where it is a mere convention

  bool modelled = true;
  Words words_not_modelled;
};

// An item of a list, or a value of a map with any names.
inline Key each() { return {"", ""}; }

// Turns a scalar into the map it is short for, if the key has that form.
void expandShorthand(Node& node, const Key* key);

// Maps merge; anything else replaces. `key` is null where the name is unknown.
void merge(Node& base, const Node& over, const Key* key);

// Holds a node and all below it to their declarations, and gives names and values their one spelling.
// The node's own path must be set. Throws InputError.
void check(Node& node, const Key& key);

// `what` is the subject of the sentence.
[[noreturn]] void refuseAsNotModelled(const Node& node, std::string_view what);

// Makes a list of `0,0,1`, as mlnx_qos takes it, where the commas cannot be separating thousands.
void splitAtCommas(Node& node, const Key& key);
bool splitsAtCommas(const Key& key);

// Applies one `--set KEY=VALUE` to an unchecked tree; check() then judges the name and the value.
// The value `null` removes the key. Throws InputError.
void applySetting(Node& root, const Key& root_key, const std::string& setting);

// Whether its value is null.
bool asksForDefault(std::string_view setting);

}  // namespace fabsim::input

#pragma once

#include <cstdint>
#include <list>
#include <string>
#include <string_view>

namespace fabsim::input {

// A value of a scenario file that remembers where it came from.
struct Node {
  enum class Kind {
    Empty,
    Text,     // as the user wrote it
    Word,     // checked: a choice, or a quantity with its unit
    Literal,  // checked: a bare number or a boolean
    List,
    Map
  };

  Kind kind = Kind::Empty;
  std::string name;    // its key in the parent map
  std::string path;    // as `--set` spells it; set by check()
  std::string place;   // "file:line" or "--set KEY=VALUE"; the parent's for a default
  std::string origin;  // why a default has this value; empty for what the user gave
  std::string text;
  std::int64_t count = 0;    // in the base unit of sim/units.hpp
  double real = 0;           // a number without a unit
  std::list<Node> children;  // a list, so that filling in defaults keeps references valid

  static Node scalar(std::string text);
  static Node of(Kind kind);

  bool isList() const { return kind == Kind::List; }
  bool isMap() const { return kind == Kind::Map; }
  bool isScalar() const { return kind != Kind::Empty && !isList() && !isMap(); }
  bool fromCommandLine() const { return origin.empty() && place.starts_with("--set "); }

  // For int and the quantities of sim/units.hpp.
  template <class T>
  T as() const {
    return static_cast<T>(count);
  }

  // Names match in any letter case.
  const Node* find(std::string_view key) const;
  Node* find(std::string_view key);
  const Node* at(std::string_view dotted_path) const;  // through maps, and a list's item 0
  void erase(std::string_view key);

  // Adds a member, or replaces the one of that name.
  Node& put(std::string_view key, Node value);

  std::string pathOf(std::string_view key) const;

  // Throws InputError "place: path: cause".
  [[noreturn]] void refuse(std::string_view cause) const;
};

// The members of `wanted` that `present` lacks or has otherwise, as a map that would merge into it.
Node differences(const Node& wanted, const Node& present);

}  // namespace fabsim::input

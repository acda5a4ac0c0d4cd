#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "scenarios/format/node.hpp"

// Names of hosts and switches, and sets of hosts. Everything here throws InputError.
namespace fabsim::input {

// Refuses a name that could be taken for an index, a range or part of a link's end.
void checkName(const Node& where, std::string_view name);

// Distinct names, found in any letter case.
class Names {
 public:
  // From a list of names and Slurm host lists.
  static Names expand(const Node& list, int most);
  static Names numbered(std::string_view stem, int count);

  int add(const Node& where, const std::string& name);
  std::optional<int> find(std::string_view name) const;
  std::string suggestionFor(std::string_view name) const;

  int size() const { return static_cast<int>(names_.size()); }
  const std::vector<std::string>& all() const { return names_; }

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, int> indices_;
};

// A host by index or name.
int readHost(const Node& where, std::string_view text, const Names& hosts);

// A list of indices, ranges, names, Slurm host lists or `all`, in the order written.
std::vector<int> readHostSet(const Node& list, const Names& hosts);

// Ascending indices as "0-3,7".
std::string writeHostSet(const std::vector<int>& hosts);

}  // namespace fabsim::input

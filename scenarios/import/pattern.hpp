#pragma once

#include <memory>
#include <string>
#include <vector>

namespace fabsim::importer {

struct Match {
  std::vector<std::string> groups;  // the whole match first; empty if there was none
  std::string before, after;

  explicit operator bool() const { return !groups.empty(); }
  const std::string& operator[](std::size_t group) const { return groups.at(group); }

  // For a group of at most nine digits.
  int integer(std::size_t group) const { return std::stoi(groups.at(group)); }
};

// A regular expression in Perl's syntax that ignores letter case. It keeps Boost.Regex in one file.
class Pattern {
 public:
  // `needle` is plain text that every match has. Looking for it first is many times quicker.
  explicit Pattern(const std::string& expression, const char* needle = "");

  Match find(const std::string& text) const;
  std::vector<Match> findAll(const std::string& text) const;
  std::string replace(const std::string& text, const char* with) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
  const char* needle_;
};

}  // namespace fabsim::importer

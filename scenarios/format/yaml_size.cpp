#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "scenarios/format/yaml.hpp"

namespace fabsim::input {
namespace {

class SizeCounter {
 public:
  // Empty while the text is within the limits.
  std::string excess() const {
    if (deepest_ > 16 * kMaxDepth) return tooDeep();
    if (longest_ > kMaxItems) return fmt::format("a list or map of more than {} items", kMaxItems);
    return std::max({values_, indicators_, quotes_ / 4}) > kMaxValues ? tooManyValues() : "";
  }

  void addLine(std::string_view line) {
    const std::size_t indent = line.find_first_not_of(" \t\r");
    if (indent == std::string_view::npos || line[indent] == '#') return;
    if (brackets_.empty()) addBlockItem(indent, line[indent] == '-');
    bool quoted = false;
    char before = ' ';
    for (const char c : line) {
      if (c == '#' && before == ' ' && !quoted) return;
      if (c == '"' || c == '\'') quoted = !quoted;
      before = c;
      if (c == '[' || c == '{' || !brackets_.empty()) addBracketed(c);
      if (deepest_ > 16 * kMaxDepth) return;
    }
  }

 private:
  struct Block {
    std::size_t column = 0;
    int items = 0;
  };

  void addItem(int& items) {
    ++values_;
    longest_ = std::max(longest_, ++items);
  }

  // A list may stand in its key's own column.
  void addBlockItem(std::size_t indent, bool in_list) {
    const std::size_t column = 2 * indent + (in_list ? 1 : 0);
    while (!blocks_.empty() && blocks_.back().column > column) blocks_.pop_back();
    if (blocks_.empty() || blocks_.back().column < column) blocks_.push_back({column, 0});
    addItem(blocks_.back().items);
  }

  void addBracketed(char c) {
    if (c == ' ' || c == '\t' || c == '\r') return;
    const bool opens = c == '[' || c == '{', closes = c == ']' || c == '}';
    if (awaits_item_ && !closes) addItem(brackets_.back());
    awaits_item_ = opens || c == ',';
    if (opens) {
      brackets_.push_back(0);
      deepest_ = std::max(deepest_, static_cast<int>(brackets_.size()));
    }
    if (closes) brackets_.pop_back();
    if (c == ':' || c == '?' || c == '&' || c == '*' || c == '!') ++indicators_;
    if (c == '"' || c == '\'') ++quotes_;
  }

  std::vector<Block> blocks_;
  std::vector<int> brackets_;  // the items so far in each that is open
  bool awaits_item_ = false;
  int deepest_ = 0, longest_ = 0, values_ = 0, indicators_ = 0, quotes_ = 0;
};

}  // namespace

std::string tooDeep() { return fmt::format("nested more than {} deep", kMaxDepth); }
std::string tooManyValues() { return fmt::format("more than {} values", kMaxValues); }

std::optional<Excess> findExcess(std::string_view yaml) {
  if (yaml.size() > kMaxFileBytes) return Excess{0, fmt::format("larger than {} MiB", kMaxFileBytes >> 20)};
  SizeCounter counter;
  for (int line = 0; !yaml.empty(); ++line) {
    const std::size_t length = std::min(yaml.find('\n'), yaml.size() - 1) + 1;
    counter.addLine(yaml.substr(0, yaml[length - 1] == '\n' ? length - 1 : length));
    if (std::string cause = counter.excess(); !cause.empty()) return Excess{line, std::move(cause)};
    yaml.remove_prefix(length);
  }
  return std::nullopt;
}

}  // namespace fabsim::input

#include "scenarios/sections/names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "scenarios/format/limits.hpp"
#include "scenarios/format/text.hpp"

namespace fabsim::input {
namespace {

using Strings = std::vector<std::string>;

struct Range {
  std::int64_t first, last;
  std::size_t width;  // of the first number as written, which Slurm pads the others to
};

// "3" or "3-7".
std::optional<Range> readRange(const Node& where, std::string_view text) {
  const auto dash = text.find('-');
  const std::string_view start = trimmed(text.substr(0, dash));
  const auto first = digitsValue(start);
  const auto last = dash == std::string_view::npos ? first : digitsValue(trimmed(text.substr(dash + 1)));
  if (!first || !last) return std::nullopt;
  if (*last < *first) where.refuse(fmt::format("the range {} runs backwards", excerpt(text)));
  return Range{*first, *last, start.size()};
}

void checkCount(const Node& where, std::int64_t count, int most) {
  if (count > most) where.refuse(fmt::format("expands to more than {} names", most));
}

void checkLength(const Node& where, std::size_t length) {
  if (length > kMaxNameLength)
    where.refuse(fmt::format("a name is longer than {} characters", kMaxNameLength));
}

// Splits at the commas outside brackets.
Words splitTerms(const Node& item) {
  const std::string_view text = item.text;
  Words terms;
  std::size_t start = 0;
  bool bracketed = false;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    if (i == text.size() || (text[i] == ',' && !bracketed)) {
      terms.push_back(trimmed(text.substr(start, i - start)));
      checkCount(item, std::ssize(terms), kMaxSwitches);
      start = i + 1;
    } else if (text[i] == '[' || text[i] == ']') {
      bracketed = text[i] == '[';
    }
  }
  return terms;
}

// "01-03,7" gives 01, 02, 03 and 7.
Strings expandBracket(const Node& where, std::string_view ranges, int most) {
  checkCount(where, std::ranges::count(ranges, ','), most);
  Strings numbers;
  for (const std::string_view text : split(ranges, ',')) {
    const auto range = readRange(where, text);
    if (!range) where.refuse(fmt::format("'{}' in brackets is not a number or a range", excerpt(text)));
    const std::int64_t span = std::min<std::int64_t>(range->last - range->first, most);
    checkCount(where, std::ssize(numbers) + span + 1, most);
    checkLength(where, range->width);
    for (std::int64_t i = 0; i <= span; ++i)
      numbers.push_back(fmt::format("{:0{}}", range->first + i, range->width));
  }
  return numbers;
}

// "rack[1-2]-gpu[01-04]" gives eight names.
Strings expandTerm(const Node& where, std::string_view term, int most) {
  Strings names{""};
  for (auto open = term.find('['); open != std::string_view::npos; open = term.find('[')) {
    const auto close = term.find(']', open);
    if (close == std::string_view::npos) where.refuse("a '[' is not closed");
    const Strings numbers = expandBracket(where, term.substr(open + 1, close - open - 1), most);
    checkCount(where, std::ssize(names) * std::ssize(numbers), most);
    checkLength(where, names.back().size() + open);
    Strings longer;
    for (const std::string& name : names) {
      for (const std::string& number : numbers)
        longer.push_back(fmt::format("{}{}{}", name, term.substr(0, open), number));
    }
    names = std::move(longer);
    term.remove_prefix(close + 1);
  }
  checkLength(where, names.back().size() + term.size());
  for (std::string& name : names) name += term;
  return names;
}

void checkIndex(const Node& where, std::int64_t index, const Names& hosts) {
  if (index < hosts.size()) return;
  where.refuse(fmt::format("host {} is out of range; the hosts are 0 to {}", index, hosts.size() - 1));
}

std::vector<int> readTerm(const Node& where, std::string_view term, const Names& hosts) {
  std::vector<int> indices;
  const auto range = equalIgnoringCase(term, "all") ? Range{0, hosts.size() - 1, 0} : readRange(where, term);
  if (range) {
    checkIndex(where, range->last, hosts);
    indices.resize(range->last - range->first + 1);
    std::iota(indices.begin(), indices.end(), static_cast<int>(range->first));
    return indices;
  }
  for (const std::string& name : expandTerm(where, term, kMaxHosts))
    indices.push_back(readHost(where, name, hosts));
  return indices;
}

}  // namespace

void checkName(const Node& where, std::string_view name) {
  checkLength(where, name.size());
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
  };
  if (!std::ranges::all_of(name, allowed)) {
    where.refuse(fmt::format("the name '{}' may hold only letters, digits, '_', '-' and '.'", excerpt(name)));
  }
  if (name.find_first_not_of("0123456789-") == std::string_view::npos || equalIgnoringCase(name, "all")) {
    where.refuse(fmt::format("'{}' cannot be a name, as it reads as an index or a set", name));
  }
}

Names Names::expand(const Node& list, int most) {
  Names names;
  for (const Node& item : list.children) {
    for (const std::string_view term : splitTerms(item)) {
      for (const std::string& name : expandTerm(item, term, most)) names.add(item, name);
      checkCount(list, names.size(), most);
    }
  }
  return names;
}

Names Names::numbered(std::string_view stem, int count) {
  Names names;
  const Node nowhere;
  for (int i = 0; i < count; ++i) names.add(nowhere, fmt::format("{}{}", stem, i));
  return names;
}

int Names::add(const Node& where, const std::string& name) {
  checkName(where, name);
  if (!indices_.emplace(lowered(name), size()).second)
    where.refuse(fmt::format("the name {} is repeated", name));
  names_.push_back(name);
  return size() - 1;
}

std::optional<int> Names::find(std::string_view name) const {
  const auto found = indices_.find(lowered(name));
  if (found == indices_.end()) return std::nullopt;
  return found->second;
}

std::string Names::suggestionFor(std::string_view name) const {
  return suggestion(name, Words(names_.begin(), names_.end()));
}

int readHost(const Node& where, std::string_view text, const Names& hosts) {
  if (const auto index = digitsValue(text)) {
    checkIndex(where, *index, hosts);
    return static_cast<int>(*index);
  }
  const auto index = hosts.find(text);
  if (!index) where.refuse(fmt::format("unknown host '{}'{}", excerpt(text), hosts.suggestionFor(text)));
  return *index;
}

std::vector<int> readHostSet(const Node& list, const Names& hosts) {
  std::vector<int> set;
  std::vector<bool> seen(hosts.size());
  for (const Node& item : list.children) {
    for (const std::string_view term : splitTerms(item)) {
      for (const int host : readTerm(item, term, hosts)) {
        if (seen[host]) item.refuse(fmt::format("host {} is listed twice", host));
        seen[host] = true;
        set.push_back(host);
      }
    }
  }
  return set;
}

std::string writeHostSet(const std::vector<int>& hosts) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < hosts.size(); first = ++last) {
    while (last + 1 < hosts.size() && hosts[last + 1] == hosts[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ",", hosts[first]);
    if (last > first) text += fmt::format("-{}", hosts[last]);
  }
  return text;
}

}  // namespace fabsim::input

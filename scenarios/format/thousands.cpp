#include "scenarios/format/thousands.hpp"

#include <algorithm>
#include <bit>

namespace fabsim::input {
namespace {

std::string_view leadingDigits(std::string_view text) {
  return text.substr(0, text.find_first_not_of("0123456789"));
}

}  // namespace

bool hasDigitGroups(std::string_view text) {
  const std::string_view first = leadingDigits(text);
  if (first.empty() || first.size() > 3 || first[0] == '0') return false;
  text.remove_prefix(first.size());
  return text.find_first_of(",.'_ ") == 0 && leadingDigits(text.substr(1)).size() == 3;
}

std::string splitNumberIn(const std::vector<std::int64_t>& sizes) {
  constexpr std::size_t kMostGroups = 4;  // of any message's size
  const bool all_small = std::ranges::all_of(sizes, [](auto size) { return size < 1000; });
  for (std::size_t first = 0; first < sizes.size(); ++first) {
    std::int64_t whole = sizes[first];
    std::string typed = std::to_string(whole);
    bool powers_of_two = true;
    std::size_t end = first + 1;
    for (; sizes[first] < 1000 && end < std::min(sizes.size(), first + kMostGroups); ++end) {
      // The last group may have a unit: 8,192K.
      std::int64_t group = sizes[end];
      std::size_t unit = 0;
      for (; unit < 3 && group > 0 && group % 1024 == 0; ++unit) group /= 1024;
      if (group < 100 || group > 999) break;
      whole = whole * 1000 + group;
      typed += "," + std::to_string(group) + std::string(" KMG").substr(unit, unit > 0 ? 1 : 0);
      powers_of_two = powers_of_two && std::has_single_bit(static_cast<std::uint64_t>(group));
      if (!powers_of_two && whole % 1024 == 0) return typed;
      if (unit > 0) break;
    }
    if (!powers_of_two && all_small && end - first == sizes.size()) return typed;
  }
  return "";
}

}  // namespace fabsim::input

#include <fmt/core.h>

#include <algorithm>

#include "analysis/whatif/sweep.hpp"
#include "scenarios/format/text.hpp"

namespace fabsim::whatif {
namespace {

[[noreturn]] void refuseAxis(const std::string& flag, std::string_view cause) {
  throw InputError(fmt::format("--vary {}: {}", input::excerpt(flag), cause));
}

// A value keeps the user's spelling, and commas inside its brackets or quotes.
input::Words splitValues(const std::string& flag, std::string_view list) {
  input::Words values;
  int depth = 0;
  char quote = 0;
  std::size_t start = 0;
  for (std::size_t i = 0; i < list.size(); ++i) {
    const char letter = list[i];
    if (quote != 0) {
      if (letter == quote) quote = 0;
    } else if (letter == '"' || letter == '\'') {
      quote = letter;
    } else if (letter == ',' && depth == 0) {
      values.push_back(input::trimmed(list.substr(start, i - start)));
      start = i + 1;
    } else {
      depth +=
          static_cast<int>(letter == '[' || letter == '{') - static_cast<int>(letter == ']' || letter == '}');
    }
  }
  if (depth != 0 || quote != 0) refuseAxis(flag, "a bracket or a quote is not closed");
  values.push_back(input::trimmed(list.substr(start)));
  return values;
}

void addValue(const std::string& flag, std::string_view value, Axis& axis) {
  if (value.empty()) refuseAxis(flag, "a value is empty; null stands for the key's default");
  const std::size_t dots = value.find("..");
  const auto first = input::digitsValue(value.substr(0, dots));
  const auto last =
      dots == std::string_view::npos ? std::nullopt : input::digitsValue(value.substr(dots + 2));
  if (!first || !last) {
    axis.values.emplace_back(value);
    return;
  }
  if (*last < *first) refuseAxis(flag, "a range must ascend");
  for (std::int64_t step = 0; step <= *last - *first && axis.values.size() <= Grid::kMostCases; ++step)
    axis.values.push_back(std::to_string(*first + step));
}

}  // namespace

Grid::Grid(const std::vector<std::string>& flags) {
  for (const std::string& flag : flags) {
    const std::size_t equals = flag.find('=');
    if (equals == std::string::npos) refuseAxis(flag, "expected KEY=V1,V2, such as hosts.nic.mtu=1500,4200");
    Axis axis{std::string(input::trimmed(std::string_view(flag).substr(0, equals))), {}};
    if (std::ranges::any_of(axes_,
                            [&](const Axis& other) { return input::equalIgnoringCase(other.key, axis.key); }))
      refuseAxis(flag, "this key is varied twice; list all its values at once");
    for (const std::string_view value : splitValues(flag, std::string_view(flag).substr(equals + 1)))
      addValue(flag, value, axis);
    size_ *= axis.values.size();
    if (size_ > kMostCases) refuseAxis(flag, fmt::format("the grid has more than {} cases", kMostCases));
    axes_.push_back(std::move(axis));
  }
}

std::vector<std::string> Grid::valuesOf(std::size_t index) const {
  std::vector<std::string> values(axes_.size());
  for (std::size_t axis = axes_.size(); axis-- > 0; index /= axes_[axis].values.size())
    values[axis] = axes_[axis].values[index % axes_[axis].values.size()];
  return values;
}

Settings Grid::settingsOf(std::size_t index) const {
  Settings settings = valuesOf(index);
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) settings[axis].insert(0, axes_[axis].key + "=");
  return settings;
}

}  // namespace fabsim::whatif

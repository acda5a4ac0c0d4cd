#include "scenarios/nccl/name_filter.hpp"

#include <algorithm>

#include "scenarios/format/text.hpp"

namespace fabsim::nccl {

bool NameFilter::selects(std::string_view name, int port) const {
  const auto fits = [&](const Entry& entry) {
    return matches(entry, name) && entry.port.value_or(port) == port;
  };
  return entries.empty() || std::ranges::any_of(entries, fits) != inverted;
}

NameFilter readNameFilter(std::string_view list, const std::function<void(std::string_view)>& on_flaw) {
  if (list.find(' ') != std::string_view::npos) on_flaw("NCCL takes a space for part of a name; remove it");
  NameFilter filter;
  filter.inverted = list.starts_with('^');
  list.remove_prefix(filter.inverted ? 1 : 0);
  filter.exact = list.starts_with('=');
  list.remove_prefix(filter.exact ? 1 : 0);
  if (list.find_first_of("^=") != std::string_view::npos)
    on_flaw("NCCL reads ^ and = only at the start, in that order, and applies them to the whole list");
  for (const std::string_view entry : input::split(list, ',')) {
    if (entry.empty()) continue;
    const input::Words fields = input::split(entry, ':');
    filter.entries.push_back({std::string(fields.front()), std::nullopt});
    if (fields.size() == 1 || (fields.size() > 2 && fields[1].empty())) continue;
    const auto port = input::digitsValue(fields[1]);
    const bool valid = port && *port <= 255;
    if (!valid) on_flaw("'" + input::excerpt(entry) + "' is not name:port");
    filter.entries.back().port = valid ? static_cast<int>(*port) : 0;
  }
  return filter;
}

}  // namespace fabsim::nccl

#include "scenarios/sections/priorities.hpp"

namespace fabsim::input {

PrioritySet readPfcPriorities(const Section& section, std::string_view name, PrioritySet measured) {
  std::vector<int> fallback;
  for (int priority = 0; priority < kPriorities; ++priority) {
    if (measured[priority] && !section.factory()) fallback.push_back(priority);
  }
  const Node& list = section.getOr(name, listOf(fallback), section.factory() ? "factory default" : "");
  PrioritySet priorities;
  for (const Node& item : list.children) {
    if (priorities[item.count]) {
      list.refuse("repeats a priority; list the priorities, such as [4], not mlnx_qos's eight flags");
    }
    priorities.set(item.count);
  }
  return priorities;
}

}  // namespace fabsim::input

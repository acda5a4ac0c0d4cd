
#include "scenarios/sections/ports.hpp"

namespace fabsim::input {
namespace {

PrioritySet readPriorities(const Section& section, std::string_view name, PrioritySet fallback,
                           std::string_view origin) {
  std::vector<int> listed;
  for (int priority = 0; priority < kPriorities; ++priority) {
    if (fallback[priority]) listed.push_back(priority);
  }
  const Node& list = section.getOr(name, listOf(listed), origin);
  PrioritySet priorities;
  for (const Node& item : list.children) {
    if (priorities[item.count]) {
      list.refuse("repeats a priority; list the priorities, such as [4], not mlnx_qos's eight flags");
    }
    priorities.set(item.count);
  }
  return priorities;
}

}  // namespace

PrioritySet readPfcPriorities(const Section& section, std::string_view name, PrioritySet measured) {
  return section.factory() ? readPriorities(section, name, {}, "factory default")
                           : readPriorities(section, name, measured, "");
}

Scheduling defaultScheduling(FabricType type) {
  constexpr int kCnpPriority = 6;
  Scheduling scheduling;
  scheduling.strict.set(kCnpPriority, type == FabricType::Roce);
  scheduling.weights.fill(1);
  return scheduling;
}

Scheduling readScheduling(const Section& port, FabricType type) {
  const Section section = port.section("scheduling");
  Scheduling scheduling = defaultScheduling(type);
  scheduling.strict = readPriorities(section, "strict", scheduling.strict, "");
  readList(section.getOr("weights", listOf(scheduling.weights)), scheduling.weights);
  if (const int limit = section.get("high_limit").as<int>(); limit < 255) scheduling.high_limit = limit;
  return scheduling;
}

}  // namespace fabsim::input

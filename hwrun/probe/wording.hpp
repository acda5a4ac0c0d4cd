#pragma once

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/format/spelling.hpp"
#include "scenarios/format/text.hpp"
#include "scenarios/measurements/inventory.hpp"

// How reports and scenarios spell what hosts say. The text of something unknown is empty.
namespace fabsim::hwrun {

inline std::string textOf(const std::string& text) { return text; }
inline std::string textOf(std::int64_t number) { return std::to_string(number); }
inline std::string textOf(const Pcie& link) { return fmt::format("gen{}x{}", link.generation, link.lanes); }

template <class Item>
std::string textOf(const std::vector<Item>& items) {
  std::string text;
  for (const Item& item : items) text += (text.empty() ? "" : ", ") + textOf(item);
  return "[" + text + "]";
}

template <class Value>
std::string textOf(const std::optional<Value>& value) {
  return value ? textOf(*value) : "";
}

template <class Item>
std::string textIfAny(const std::vector<Item>& items) {
  return items.empty() ? "" : textOf(items);
}

using inventory::speedText;

// Where RDMA goes unless told otherwise: the first active port. Null for a NIC without ports.
inline const inventory::Port* mainPort(const inventory::Nic& nic) {
  const auto active =
      std::find_if(nic.ports.begin(), nic.ports.end(), [](const auto& port) { return port.active(); });
  return active != nic.ports.end() ? &*active : nic.ports.empty() ? nullptr : &nic.ports.front();
}

inline bool isActive(const inventory::Nic& nic) { return !nic.ports.empty() && mainPort(nic)->active(); }

// The links that carry a port's traffic side by side.
inline int linksOf(const inventory::Port& port) {
  return port.bond && port.bond->mode != "active-backup"
             ? std::max(1, static_cast<int>(port.bond->members.size() - port.bond->down.size()))
             : 1;
}

inline std::string linesOf(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("# {} [{}] {}\n", finding.severity == Severity::Info ? "note" : "warning", finding.id,
                        input::oneLine(finding.message));
    if (!finding.fix.empty()) text += fmt::format("#   {}\n", finding.fix);
  }
  return text;
}

}  // namespace fabsim::hwrun

#include "scenarios/sections/followed.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "scenarios/format/text.hpp"

namespace fabsim::input {
namespace {

const Node* at(const Node& root, std::string_view path) {
  const Node* node = &root;
  for (const std::string_view name : split(path, '.')) {
    if (node != nullptr) node = node->find(name);
  }
  return node;
}

std::string textOf(const Node& node) {
  if (!node.isList()) return node.text;
  std::string items;
  for (const Node& item : node.children) items += (items.empty() ? "" : ",") + item.text;
  return "[" + items + "]";
}

// An entry of `nics` holds only what differs from `nic`.
const Node* nicSetting(const Node& host, std::size_t nic, std::string_view name) {
  const Node* nics = host.find("nics");
  const Node* own =
      nics->isList() ? std::next(nics->children.begin(), static_cast<int>(nic))->find(name) : nullptr;
  return own != nullptr ? own : host.find("nic")->find(name);
}

class Changes {
 public:
  void compare(const Node* before, const Node* after) {
    if (before == nullptr || after == nullptr || before->origin.empty() || after->origin.empty()) return;
    // Spines that come from a `--set` of oversubscription were asked for.
    if (after->origin.find(" at --set ") != std::string::npos || textOf(*before) == textOf(*after)) return;
    const std::string change = fmt::format("{}: {} -> {}", after->path, textOf(*before), textOf(*after));
    if (!seen_.insert(change).second) return;
    if (seen_.size() == 1) first_key_ = after->path;
    if (seen_.size() <= kListed) listed_ += (listed_.empty() ? "" : "; ") + change;
  }

  std::optional<Finding> finding() const {
    if (seen_.empty()) return std::nullopt;
    const std::string rest =
        seen_.size() > kListed ? fmt::format("; and {} more", seen_.size() - kListed) : "";
    return Finding{
        "defaults-followed", Severity::Warning, first_key_,
        fmt::format("Defaults changed along with --set, as real equipment would not: {}{}.", listed_, rest),
        "Run fabsim resolve FILE > base.yaml, then --set on that."};
  }

 private:
  static constexpr std::size_t kListed = 4;

  std::set<std::string> seen_;
  std::string first_key_, listed_;
};

void compareHosts(const Document& before, const Document& after, Changes& changes) {
  std::set<std::pair<std::size_t, std::size_t>> compared;
  for (std::size_t i = 0; i < std::min(before.scenario.hosts.size(), after.scenario.hosts.size()); ++i) {
    if (!compared.emplace(before.hosts.kind_of[i], after.hosts.kind_of[i]).second) continue;
    const Node& old_host = before.hosts.kinds[before.hosts.kind_of[i]];
    const Node& new_host = after.hosts.kinds[after.hosts.kind_of[i]];
    const std::size_t nics =
        std::min(before.scenario.hosts[i].nics.size(), after.scenario.hosts[i].nics.size());
    for (std::size_t nic = 0; nic < nics; ++nic) {
      for (const std::string_view name : {"pfc", "buffer_size", "cable_len", "prio2buffer", "reordering"})
        changes.compare(nicSetting(old_host, nic, name), nicSetting(new_host, nic, name));
    }
    if (new_host.find("gpus")->origin.empty()) changes.compare(old_host.find("nics"), new_host.find("nics"));
  }
}

bool switchesPause(const Fabric& fabric) {
  return fabric.switches.pfc.priorities.any() && !std::holds_alternative<DirectTopology>(fabric.topology);
}

}  // namespace

std::optional<Finding> defaultsFollowed(const Document& file_alone, const Document& with_settings) {
  const auto both = [&](std::string_view path) {
    return std::pair(at(file_alone.resolved, path), at(with_settings.resolved, path));
  };
  // To set `defaults` is to ask for other defaults.
  if (const auto [before, after] = both("defaults"); before->text != after->text) return std::nullopt;

  Changes changes;
  const auto compare = [&](const std::string& path) {
    const auto [before, after] = both(path);
    changes.compare(before, after);
  };
  compareHosts(file_alone, with_settings, changes);
  if (switchesPause(with_settings.scenario.fabric)) {
    compare("fabric.switch.pfc.priorities");
    compare("fabric.switch.pfc.headroom");
  }
  for (const char* name : {"pods", "leaves", "spines", "uplinks", "cores", "core_uplinks"})
    compare(std::string("fabric.topology.") + name);
  return changes.finding();
}

}  // namespace fabsim::input

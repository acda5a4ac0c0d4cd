#pragma once

#include <optional>
#include <set>

#include "scenarios/sections/document.hpp"

// Defaults that follow a change can repair the very fault that it was meant to show.
namespace fabsim::input {

// An equipment setting that both documents left to its default, and that came out differently.
struct ChangedDefault {
  const Node* before = nullptr;
  const Node* after = nullptr;
  std::vector<int> hosts{};  // all of one kind in each document; none for a key of the fabric
  std::optional<std::size_t> nic{};
};

// Of one of ResolvedHosts::kinds.
const Node* nicSetting(const Node& host, std::size_t nic, std::string_view name);

std::vector<ChangedDefault> changedDefaults(const Document& before, const Document& after);

// "hosts.nic.pfc: [0] -> [3]; and 2 more"
std::string describeChanges(const std::vector<ChangedDefault>& changes);

std::optional<Finding> changedDefaultsFinding(const Document& file_alone, const Document& with_settings);

// Keeps a baseline's defaults from following a what-if.

// Those of changedDefaults that the change does not itself ask for.
std::vector<ChangedDefault> unrequestedChanges(const Document& baseline, const Document& changed);

// Writes their former values into `root`, from which `changed` was read, and returns them. The keys that are
// `released` go on following.
std::vector<ChangedDefault> keepDefaults(const Document& baseline, const Document& changed,
                                         const std::set<std::string>& released, Node& root);

// As if the user had written all of it.
void makeGiven(Node& node);

}  // namespace fabsim::input

#pragma once

#include <string>
#include <vector>

#include "scenarios/finding.hpp"
#include "scenarios/format/node.hpp"

namespace fabsim::input {

// What the reader has to tell the user. Many NICs share one key, so a repeat is dropped.
class Findings {
 public:
  void add(const Finding& finding);

  // Does nothing if `key` is null. `because` completes "has no effect, because".
  void inert(const Node* key, std::string_view because, std::string_view fix = "Remove it.");

  // Notes each `--set` within `before` that is gone from `after`, which `cause` was merged into.
  void maskedSettings(const Node& before, const Node& after, const Node& cause);

  const std::vector<Finding>& all() const { return findings_; }

 private:
  std::vector<Finding> findings_;
};

}  // namespace fabsim::input

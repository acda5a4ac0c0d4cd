#pragma once

#include <optional>

namespace fabsim::nccl {

struct Parent {
  int host = 0;
  bool first_child = false;  // of the two that a parent can have
};

// A host's parent in tree 0 or 1 of the double binary tree over `hosts` hosts. Absent at the root.
std::optional<Parent> parentInTree(int tree, int host, int hosts);

}  // namespace fabsim::nccl

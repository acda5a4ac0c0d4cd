#include "models/nccl/binary_tree.hpp"

namespace fabsim::nccl {
namespace {

// A vertex's lowest set bit is its height, so the odd ones are leaves.
std::optional<Parent> parentInFirstTree(int vertex, int count) {
  if (vertex == 0) return std::nullopt;
  const int height = vertex & -vertex;
  const bool parent_is_above = (vertex & 2 * height) == 0 && vertex + height < count;
  return Parent{parent_is_above ? vertex + height : vertex - height, parent_is_above};
}

}  // namespace

// The second tree is the first one mirrored or shifted, so that its leaves are the even hosts.
std::optional<Parent> parentInTree(int tree, int host, int hosts) {
  if (tree == 0) return parentInFirstTree(host, hosts);
  const bool mirrored = hosts % 2 == 0;
  std::optional<Parent> parent =
      parentInFirstTree(mirrored ? hosts - 1 - host : (host + hosts - 1) % hosts, hosts);
  if (parent) parent->host = mirrored ? hosts - 1 - parent->host : (parent->host + 1) % hosts;
  return parent;
}

}  // namespace fabsim::nccl

#pragma once

#include <algorithm>
#include <bit>
#include <boost/align/aligned_allocator.hpp>
#include <cassert>
#include <cstdint>
#include <vector>

#include "sim/prefetch.hpp"
#include "sim/units.hpp"

namespace fabsim::sim {

// An event queue packs a time and a slot into one word, which bounds both.
inline constexpr int kSlotBits = 16;
inline constexpr std::uint32_t kMaxSlots = 1U << kSlotBits;
inline constexpr Time kNever{(std::int64_t{1} << (64 - kSlotBits)) - 1};  // about 281 s

// Runs end here, well before the times that a queue cannot tell from kNever.
inline constexpr Time kHorizon = milliseconds(250'000);

// The event queue: a fixed set of slots with at most one time each. Equal times go in slot order.
// It is a tournament tree, whose updates are a fixed run of `min`s with no branch to mispredict. A node's
// four children lie together, from four times its index less eight, which puts the root at 3.
class EventQueue {
 public:
  explicit EventQueue(std::uint32_t slots = 1) {
    assert(slots <= kMaxSlots);
    for (std::uint32_t leaves = 1; leaves < slots; leaves *= 4) first_leaf_ = firstChildOf(first_leaf_);
    tree_.assign((first_leaf_ + std::max(slots, 1U) + 3) / 4 * 4, kEmpty);
  }

  Time nextTime() const { return Time(static_cast<std::int64_t>(tree_[kRoot] >> kSlotBits)); }
  std::uint32_t nextSlot() const { return tree_[kRoot] & (kMaxSlots - 1); }

  // All of a small queue, or the top of a large one.
  void prefetch() const { prefetchItems(tree_.data(), std::min<std::size_t>(tree_.size(), 88)); }

  // kNever clears the slot.
  [[gnu::always_inline]] void set(std::uint32_t slot, Time time) {
    std::uint64_t* const tree = tree_.data();
    std::uint64_t least = keyOf(slot, time);
    std::size_t at = first_leaf_ + slot;
    tree[at] = least;
    while (at > kRoot) {
      least = lesser(least, lesser(tree[at ^ 1], lesser(tree[at ^ 2], tree[at ^ 3])));
      at = parentOf(at);
      tree[at] = least;
    }
  }

  // Moves the slot to `time` if that is earlier than what it holds. True if it is now the first of all.
  bool bringForward(std::uint32_t slot, Time time) {
    std::uint64_t* const tree = tree_.data();
    const std::uint64_t key = keyOf(slot, time);
    std::size_t at = first_leaf_ + slot;
    for (; at >= kRoot && key < tree[at]; at = parentOf(at)) tree[at] = key;
    return at < kRoot;
  }

  // Calls `visit(slot)` for those whose times are before `end`, in slot order.
  template <class Visit>
  void forEachBefore(Time end, Visit visit) const {
    const std::uint64_t limit = keyOf(0, end);
    if (tree_[kRoot] < limit) visitFrom(kRoot, limit, visit);
  }

 private:
  static constexpr std::uint64_t kEmpty = ~std::uint64_t{0};
  static constexpr std::uint32_t kRoot = 3;

  static std::uint32_t firstChildOf(std::uint32_t node) { return 4 * node - 8; }
  static std::size_t parentOf(std::size_t node) { return node / 4 + 2; }
  static std::uint64_t lesser(std::uint64_t a, std::uint64_t b) { return b < a ? b : a; }

  template <class Visit>
  void visitFrom(std::uint32_t node, std::uint64_t limit, Visit& visit) const {
    if (node >= first_leaf_) return visit(node - first_leaf_);
    const std::uint32_t first = firstChildOf(node);
    std::uint32_t due = 0;
    for (std::uint32_t i = 0; i < 4; ++i) due |= (tree_[first + i] < limit ? 1U : 0U) << i;
    for (; due != 0; due &= due - 1) visitFrom(first + std::countr_zero(due), limit, visit);
  }

  static std::uint64_t keyOf(std::uint32_t slot, Time time) {
    return static_cast<std::uint64_t>(std::min(time, kNever).count()) << kSlotBits | slot;
  }

  std::uint32_t first_leaf_ = kRoot;
  std::vector<std::uint64_t, boost::alignment::aligned_allocator<std::uint64_t, kCacheLine>> tree_;
};

}  // namespace fabsim::sim

#pragma once

#include <cassert>
#include <cstdint>
#include <limits>
#include <vector>

#include "sim/prefetch.hpp"

namespace fabsim::sim {

// A first-in, first-out queue whose items lie in a QueuePool, always the same one.
class PooledQueue {
 public:
  bool empty() const { return head_ == kNone; }

 private:
  template <class T>
  friend class QueuePool;
  static constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

  std::uint32_t head_ = kNone, tail_ = kNone;
};

// Holds the items of many queues, of which most are empty. Memory follows what they hold together, and a new
// item takes the place that was given up last, which is still in cache. References last until the next push.
template <class T>
class QueuePool {
 public:
  T& front(PooledQueue queue) { return nodes_[queue.head_].item; }

  // The item must not be one of the pool's.
  T& push(PooledQueue& queue, const T& item) {
    if (unused_count_ == 0) [[unlikely]]
      grow();
    const std::uint32_t index = unused_[--unused_count_];
    Node& node = nodes_[index];
    node.item = item;
    node.next = kNone;
    (queue.empty() ? queue.head_ : nodes_[queue.tail_].next) = index;
    queue.tail_ = index;
    return node.item;
  }

  const T& pop(PooledQueue& queue) {
    assert(!queue.empty());
    const std::uint32_t index = queue.head_;
    Node& node = nodes_[index];
    queue.head_ = node.next;
    unused_[unused_count_++] = index;
    return node.item;
  }

  // The first item that passes the test. There must be one.
  template <class Test>
  T& find(PooledQueue queue, Test test) {
    std::uint32_t index = queue.head_;
    while (!test(nodes_[index].item)) index = nodes_[index].next;
    return nodes_[index].item;
  }

  // Harmless on an empty queue.
  void prefetchFront(PooledQueue queue) const {
    if (!queue.empty()) prefetch(nodes_[queue.head_]);
  }

 private:
  static constexpr std::uint32_t kNone = PooledQueue::kNone;

  // The link goes in the item's padding if there is any, so that an item of one cache line keeps to one.
  struct alignas(T) alignas(std::uint32_t) alignas(sizeof(T) == kCacheLine ? kCacheLine : 1) Node {
    [[no_unique_address]] T item{};
    std::uint32_t next = kNone;
  };

  [[gnu::noinline]] void grow() {
    unused_.emplace_back();
    unused_[unused_count_++] = static_cast<std::uint32_t>(nodes_.size());
    nodes_.emplace_back();
  }

  std::vector<Node> nodes_;
  std::vector<std::uint32_t> unused_;  // a stack with room for all
  std::size_t unused_count_ = 0;
};

}  // namespace fabsim::sim

#pragma once

#include <cassert>
#include <cstdint>
#include <memory>

#include "sim/prefetch.hpp"

namespace fabsim::sim {

// A ring buffer that doubles when full and allocates nothing until used. Most of a fabric's queues stay
// empty, and the others stop growing early in a run.
template <class T>
class Fifo {
 public:
  bool empty() const { return head_ == tail_; }
  std::uint32_t size() const { return tail_ - head_; }

  T& front() { return slots_[index(0)]; }
  const T& front() const { return slots_[index(0)]; }
  T& operator[](std::uint32_t position) { return slots_[index(position)]; }
  const T& operator[](std::uint32_t position) const { return slots_[index(position)]; }

  // Adds a slot for the caller to fill, which saves building the item elsewhere first.
  T& append() {
    if (size() == capacity_) [[unlikely]]
      grow();
    return slots_[tail_++ & (capacity_ - 1)];
  }
  T& push(const T& item) { return append() = item; }

  // The item stays where it is until the next is added.
  const T& pop() {
    const T& item = front();
    ++head_;
    // A queue that keeps emptying then keeps to one cache line.
    if (empty()) head_ = tail_ = 0;
    return item;
  }

  // Harmless beyond the end.
  void prefetch(std::uint32_t position) const {
    prefetchLine(slots_.get() + ((head_ + position) & (capacity_ - 1)));
  }

  void clear() { head_ = tail_ = 0; }

 private:
  std::uint32_t index(std::uint32_t position) const {
    assert(position < size());
    return (head_ + position) & (capacity_ - 1);
  }

  [[gnu::noinline]] void grow() {
    const std::uint32_t count = size();
    const std::uint32_t capacity = capacity_ == 0 ? 4 : 2 * capacity_;
    auto slots = std::make_unique<T[]>(capacity);
    for (std::uint32_t i = 0; i < count; ++i) slots[i] = (*this)[i];
    slots_ = std::move(slots);
    capacity_ = capacity;
    head_ = 0;
    tail_ = count;
  }

  std::unique_ptr<T[]> slots_;
  std::uint32_t capacity_ = 0;
  std::uint32_t head_ = 0;
  std::uint32_t tail_ = 0;
};

}  // namespace fabsim::sim

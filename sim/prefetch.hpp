#pragma once

#include <algorithm>
#include <cstddef>

namespace fabsim::sim {

inline constexpr std::size_t kCacheLine = 64;

// These ask for memory that will soon be read. Misses that are asked for together overlap, where those that
// the code meets one after another do not.

[[gnu::always_inline]] inline void prefetchLine(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");  // or GCC deletes the loops and functions that do nothing else
}

[[gnu::always_inline]] inline void prefetchLines(const void* first, std::size_t lines) {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < lines; ++i) prefetchLine(static_cast<const char*>(first) + i * kCacheLine);
}

template <class T>
[[gnu::always_inline]] inline void prefetchItems(const T* first, std::size_t count) {
  prefetchLines(first, (count * sizeof(T) + kCacheLine - 1) / kCacheLine);
}

template <class T>
[[gnu::always_inline]] inline void prefetch(const T& object) {
  prefetchItems(&object, 1);
  if (alignof(T) < std::min(kCacheLine, sizeof(T)))
    prefetchLine(reinterpret_cast<const char*>(&object) + sizeof(T) - 1);
}

}  // namespace fabsim::sim

#pragma once

#include "models/host/traced_time.hpp"

namespace fabsim {

// Where a critical path's time went, in picoseconds.
struct CriticalPath {
  std::array<double, kDelays> spent{};

  double operator[](Delay delay) const { return spent[static_cast<std::size_t>(delay)]; }
  double total() const;

  void add(const TracedTime& traced, double weight);

  // With the same shares.
  CriticalPath scaledTo(Time time) const;

  // A longer operation's: the time that is added is spent as that was which this added to `shorter`.
  CriticalPath continuedTo(Time time, const CriticalPath& shorter) const;

  bool operator==(const CriticalPath&) const = default;
};

}  // namespace fabsim

#pragma once

#include <ctime>

namespace fabsim::hwrun {

inline constexpr double kSecondUs = 1e6;

// Microseconds from some moment, never going back.
inline double nowUs() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) * kSecondUs + static_cast<double>(time.tv_nsec) / 1e3;
}

}  // namespace fabsim::hwrun

#pragma once

#include <chrono>
#include <mutex>

#include "models/run/run.hpp"

namespace fabsim::cli {

// One line on standard error, if that is a terminal. It is erased at the end.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  std::mutex mutex_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point shown_ = started_;
};

}  // namespace fabsim::cli

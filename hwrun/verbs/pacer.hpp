#pragma once

namespace fabsim::hwrun {

// Spaces one queue pair's writes. The rate is a limit, so time lost to a full queue is not made up for:
// that would hide what pauses and congestion did to the flow. Time lost by the posting thread is.
class Pacer {
 public:
  Pacer() = default;
  Pacer(double start_us, double bytes_per_us) : start_us_(start_us), bytes_per_us_(bytes_per_us) {}

  // Whether to post the write that brings the total to `bytes`.
  bool admits(double now_us, double bytes, bool queue_has_room) {
    const double late_us = now_us - start_us_ - bytes / bytes_per_us_;
    if (late_us > 0 && !queue_has_room) start_us_ += late_us;
    return late_us >= 0 && queue_has_room;
  }

 private:
  double start_us_ = 0;
  double bytes_per_us_ = 1;
};

}  // namespace fabsim::hwrun

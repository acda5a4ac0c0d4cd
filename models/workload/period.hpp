#pragma once

#include <vector>

#include "sim/units.hpp"

namespace fabsim {

// Of a job's ranks.
struct Finishes {
  Time mean, last;

  bool operator==(const Finishes&) const = default;
};

// Estimates what nccl-tests prints, the mean over ranks of the time for `iterations` operations back to back,
// divided by their number, from the first few.
class PeriodEstimator {
 public:
  PeriodEstimator(int ranks, int iterations, Time start)
      : iterations_(iterations), previous_(ranks, start), finishes_{{start, start}} {}

  // When each rank finished the next iteration.
  void add(const std::vector<Time>& finishes);

  int seen() const { return static_cast<int>(finishes_.size()) - 1; }

  // The start, and then the end of each iteration.
  const std::vector<Finishes>& finishes() const { return finishes_; }

  bool steady() const { return steady_; }
  Time period() const { return period_; }
  Time slowest() const { return slowest_; }
  Time slowestRank() const { return slowest_rank_; }  // the longest of the periods whose mean is `period`

 private:
  int iterations_;
  std::vector<Time> previous_;  // by rank
  std::vector<Finishes> finishes_;
  bool steady_ = false, in_step_ = false;
  Time period_, slowest_, slowest_rank_;
};

}  // namespace fabsim

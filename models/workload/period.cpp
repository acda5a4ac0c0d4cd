#include "models/workload/period.hpp"

#include <algorithm>
#include <cmath>

namespace fabsim {
namespace {

// Assumed; docs/models/shortcuts.md has the error that it leaves.
constexpr double kSteadyWithin = 0.01;
constexpr double kJostleWithin = 0.2;

}  // namespace

void PeriodEstimator::add(const std::vector<Time>& finishes) {
  const int seen = this->seen() + 1;
  const Time start = finishes_.front().last, last_before = finishes_.back().last;
  const std::int64_t ranks = std::ssize(finishes);
  const int left = std::max(iterations_ - seen, 0);
  Time total, total_elapsed, longest, longest_whole, last;
  Time shortest = finishes[0] - previous_[0];
  for (std::int64_t rank = 0; rank < ranks; ++rank) {
    const Time duration = finishes[rank] - previous_[rank];
    shortest = std::min(shortest, duration);
    longest = std::max(longest, duration);
    total += duration;
    total_elapsed += finishes[rank] - start;
    longest_whole = std::max(longest_whole, finishes[rank] - start + duration * left);
    last = std::max(last, finishes[rank]);
  }
  const Time latest = total / ranks;
  const Time period = (total_elapsed / ranks + latest * left) / (seen + left);

  // Ranks that take equally long are as far apart after the iteration as before it, so the next one repeats
  // it. Congestion has more state than that, so from the second on the estimate must have stopped moving too.
  const bool ranks_agree = ratio(longest - shortest, latest) <= kSteadyWithin;
  const bool settled = seen == 1 || std::abs(ratio(period, period_) - 1) <= kSteadyWithin;
  // Where queues jostle, ranks never agree. It is then enough that none runs away from the last to finish,
  // twice. Ranks that differ by more than jostling are in a cycle of several iterations, or not yet coupled.
  const bool in_step = seen > 1 && settled && ratio(longest - shortest, latest) <= kJostleWithin &&
                       std::abs(ratio(latest, last - last_before) - 1) <= kSteadyWithin;
  steady_ = (ranks_agree && settled) || (in_step && in_step_);
  in_step_ = in_step;
  period_ = period;
  slowest_ = std::max(slowest_, latest);
  slowest_rank_ = longest_whole / (seen + left);
  previous_ = finishes;
  finishes_.push_back({start + total_elapsed / ranks, last});
}

}  // namespace fabsim

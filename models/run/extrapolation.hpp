#pragma once

#include <optional>
#include <span>

#include "models/run/result.hpp"

namespace fabsim {

// The first iteration of an abridged operation.
struct Trial {
  std::int64_t kept = 0;
  Finishes finishes;
  Time busiest;  // the working time of the busiest resource
  Bytes peak_buffer;
  bool jostled = false;  // by pauses or credits, so that its pace may waver
};

// When the first iteration of the whole would end, from trials that each are longer than the one before.
// Nothing until they show a steady state. `circles`: ranks wait for one another all round a ring, instead of
// along a pipeline.
std::optional<Time> extrapolate(std::span<const Trial> trials, std::int64_t whole, bool circles);

// Of the last two trials.
bool queuesGrow(std::span<const Trial> trials);

}  // namespace fabsim

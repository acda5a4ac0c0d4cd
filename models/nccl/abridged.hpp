#pragma once

#include "models/nccl/program.hpp"

namespace fabsim::nccl {

// How much of an operation there is, in a unit that repeats: its loops, or the hops in each loop of a ring.
struct Extent {
  enum class Unit { Loops, Hops };

  Unit unit = Unit::Loops;
  std::int64_t count = 0;

  bool operator==(const Extent&) const = default;
};

// Its count is zero if the program does not repeat.
Extent extentOf(const Program& program, Extent::Unit unit);

// The same workers and messages, but fewer of them. It no longer computes the collective.
std::shared_ptr<const Program> abridge(std::shared_ptr<const Program> whole, Extent kept);

}  // namespace fabsim::nccl

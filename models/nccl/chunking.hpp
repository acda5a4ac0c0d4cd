#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "models/nccl/communicator.hpp"
#include "scenarios/nccl_tests.hpp"

// How NCCL cuts a call's data up: into a share for each channel, a share into chunks, a chunk into slices.
namespace fabsim::nccl {

inline constexpr int kSlots = 8;  // of every connection's buffer
inline constexpr Bytes kFloat(4);

constexpr Bytes roundUp(Bytes size, Bytes unit) { return unit * divideRoundingUp(size, unit); }

// The bytes of each channel that is used. With blocks, these are parts of one block.
std::vector<Bytes> splitOverChannels(const Communicator& communicator, const Choice& choice, Bytes size);

Bytes chunkSize(const Communicator& communicator, const Choice& choice, Bytes share);

// Cuts a chunk into two messages of two slots each. Both are sent even if empty.
struct Slicing {
  Bytes least;  // of the first slice
  Bytes unit;   // a power of two

  Bytes firstOf(Bytes chunk) const {
    const Bytes half((chunk.count() + 2 * unit.count() - 1) / 2 & -unit.count());
    return std::min(chunk, std::max(half, least));
  }
};

std::optional<Slicing> slicingOf(const Communicator& communicator, const Choice& choice);

}  // namespace fabsim::nccl

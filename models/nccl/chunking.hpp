#pragma once

#include <algorithm>
#include <vector>

#include "models/nccl/program.hpp"
#include "scenarios/nccl_tests.hpp"

// How NCCL cuts a call's data up: into a share for each channel, a share into chunks, a chunk into slices.
namespace fabsim::nccl {

constexpr Bytes roundUp(Bytes size, Bytes unit) { return unit * divideRoundingUp(size, unit); }

// One channel's part of the data, which its workers go through in loops of a few chunks. Where the buffer has
// blocks, this is a part of each block and a loop has one chunk.
struct Share {
  Bytes offset, size;
  Bytes chunk;
  Bytes last_chunk;  // in the last loop
  int chunks = 1;    // a loop
  std::int64_t loops = 0;

  Bytes chunkIn(std::int64_t loop) const { return loop == loops - 1 ? last_chunk : chunk; }
  Bytes largestChunk() const { return chunkIn(0); }

  // Of `count` chunks from `first` on. Those at the end of the data are short or empty.
  Step part(std::int64_t loop, int first, int count = 1) const {
    const Bytes before = chunk * chunks * loop + chunkIn(loop) * first;
    return {.payload = std::clamp(size - before, Bytes(), chunkIn(loop) * count), .offset = offset + before};
  }
};

// Of each channel that is used.
std::vector<Share> shareOut(const Request& request, int chunks_a_loop);

// Cuts a chunk into two messages of two slots each. Both are sent even if empty.
struct Slicing {
  Bytes least;  // of the first slice
  Bytes unit;   // a power of two

  Bytes firstOf(Bytes chunk) const {
    const Bytes half((chunk.count() + 2 * unit.count() - 1) / 2 & -unit.count());
    return std::min(chunk, std::max(half, least));
  }
};

// Present for the Simple protocol where data circles a ring.
std::optional<Slicing> slicingOf(const Request& request);

}  // namespace fabsim::nccl

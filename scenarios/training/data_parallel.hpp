#pragma once

#include <memory>

#include "scenarios/training/stage.hpp"

namespace fabsim::training {

// Writes the calls that keep one sort of weights, dense or experts', the same on the ranks that hold them.
class DataParallel {
 public:
  virtual ~DataParallel() = default;

  virtual void beginStep() {}
  // `part` counts within the pass's chunk.
  virtual void before(const Pass& pass, int part) = 0;
  virtual void afterBackward(const Pass& pass, int part) = 0;
  virtual void finishGradients() = 0;
};

using WeightSort = std::vector<std::int64_t> PartWeights::*;

// Of all the stage's parts, on one rank.
std::int64_t weightCount(const Layout& layout, const std::vector<Chunk>& chunks, WeightSort sort);

// For each sort that the stage has.
std::vector<std::unique_ptr<DataParallel>> dataParallelOf(const Stage& stage);

}  // namespace fabsim::training

#pragma once

#include <string>

#include "scenarios/training/training.hpp"

// How a job's model and batch are spread over its ranks.
namespace fabsim::training {

// A rank's weights of one sort are the same on `shards` times `replicas` ranks, `stride` apart.
struct DataGroup {
  int stride = 1, shards = 1, replicas = 1;
};

// One microbatch's way through one chunk.
struct Pass {
  bool forward = true;
  int chunk = 0, microbatch = 0;
};

using Chunk = std::vector<Part>;

// A part's weights on one rank, tensor by tensor, in the order of their use.
struct PartWeights {
  std::vector<std::int64_t> dense, expert;
};

// Of a job in which `faultOf` finds none.
class Layout {
 public:
  Layout(const Training& job, int gpus) : job_(job), gpus_(gpus) {}

  const Training& job() const { return job_; }
  int gpus() const { return gpus_; }
  int stageRanks() const { return gpus_ / job_.parallel.pipeline; }
  int dataRanks() const { return stageRanks() / (job_.parallel.tensor * job_.parallel.context); }
  int microbatches() const { return job_.global_batch / (job_.micro_batch * dataRanks()); }

  // Of a microbatch: on each rank, and between a layer's blocks, where sequence parallelism splits them.
  std::int64_t tokens() const;
  std::int64_t outerTokens() const;

  DataGroup denseGroup() const;
  DataGroup expertGroup() const;

  std::vector<Chunk> chunksOf(int stage) const;
  PartWeights weightsOf(Part part) const;

  // 1F1B, or with several chunks its interleaved form.
  std::vector<Pass> scheduleOf(int stage) const;

 private:
  const Training& job_;
  int gpus_;
};

struct LayoutFault {
  std::string key;  // within `training`
  std::string cause;
};

// What makes the layout impossible on so many GPUs, if anything.
std::optional<LayoutFault> faultOf(const Training& job, int gpus);

// The possible job that differs by the smallest factors.
Training nearestPossible(const Training& job, int gpus);

// Megatron's default, which is the tensor size, where there are ranks enough for it.
int usualExpertTensor(const Parallelism& parallel, int gpus);

}  // namespace fabsim::training

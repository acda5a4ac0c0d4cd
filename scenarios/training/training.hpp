#pragma once

#include <optional>

#include "scenarios/job.hpp"
#include "scenarios/training/transformer.hpp"

namespace fabsim {

// How many ranks share the work each way. Data parallelism is what remains.
struct Parallelism {
  int tensor = 1, context = 1, pipeline = 1;
  int chunks = 1;  // of the model on each stage; the key `virtual`
  int expert = 1, expert_tensor = 1;

  bool operator==(const Parallelism&) const = default;
};

// These are in the order of their keys' words.
enum class Sharding { None, Optimizer, Full };
enum class Recompute { None, Selective, Full };
enum class Framework { Megatron, PyTorch };

// How the framework's kernels compare with Transformer Engine's.
struct Kernels {
  double traffic = 1;          // to memory, of all but multiplies and attention
  double attention = 1;        // speed
  bool stores_scores = false;  // attention is two multiplies, with a softmax between

  bool operator==(const Kernels&) const = default;
};

// A training job, as its scenario describes it.
struct Training {
  Transformer model;
  Parallelism parallel;
  bool sequence_parallel = true;
  double expert_imbalance = 1;  // the busiest rank's tokens over the mean

  Sharding sharding = Sharding::Optimizer;
  std::optional<int> shard_group;
  bool reshard = true;  // FSDP frees a layer's weights after each pass
  std::optional<Bytes> bucket;

  int global_batch = 0, micro_batch = 0, sequence = 0;
  bool fp8 = false;
  DataType gradients = DataType::Float;
  Recompute recompute = Recompute::None;
  bool overlap_data = true, overlap_tensor = false;

  Framework framework = Framework::Megatron;
  Kernels kernels;
  std::optional<Time> measured_step;

  int gradientBytes() const { return gradients == DataType::Float ? 4 : 2; }
  bool operator==(const Training&) const = default;
};

// Of TrainingStep::kinds and ::labels in a generated step, in their order.
enum class TrafficKind { Tensor, Context, Expert, Pipeline, Data };
enum class StepPhase { Forward, Backward, Optimizer };

}  // namespace fabsim

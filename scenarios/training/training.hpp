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
enum class KernelSet { Fused, Eager };
enum class AttentionKernel { Cudnn, Flash2, Flash1, Unfused };

// How other kernels compare with Transformer Engine's. `./dev training` fits these.
struct KernelFigures {
  double eager_traffic = 1.54;    // to memory, of all but multiplies and attention
  double flash_on_hopper = 2.39;  // FlashAttention's time on GPUs whose newer instructions it does not use
  double flash1 = 1.29;           // its first version's time over its second's

  bool operator==(const KernelFigures&) const = default;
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
  KernelSet kernels = KernelSet::Fused;
  AttentionKernel attention = AttentionKernel::Cudnn;
  KernelFigures figures;
  double jitter = 0;  // the standard deviation of a GPU's computing time, as a share
  std::optional<Time> measured_step;

  int gradientBytes() const { return gradients == DataType::Float ? 4 : 2; }
  bool operator==(const Training&) const = default;
};

// Of TrainingStep::kinds and ::labels in a generated step, in their order.
enum class TrafficKind { Tensor, Context, Expert, Pipeline, Data };
enum class StepPhase { Forward, Backward, Optimizer };

}  // namespace fabsim

#pragma once

#include "scenarios/gpu.hpp"
#include "scenarios/training/layout.hpp"

// How long a GPU computes.
namespace fabsim::training {

// Of a step's computing, so that the clock cannot overflow. No kernel is given more.
inline constexpr double kMostSeconds = 10'000;

// A block's kernels, for one microbatch on one rank. Backward, each multiply is made twice: for the gradient
// of its input, and for that of its weights.
struct BlockTimes {
  struct Multiplies {
    Time forward, weight_gradient;
  };
  struct BothWays {
    Time forward, backward;
  };

  BothWays outer;  // the norm and the residual; around experts, putting tokens in order
  Multiplies first;
  BothWays inner;  // rotary embedding, the activation or the loss
  Multiplies last;

  Time whole() const;
};

struct ComputeTimes {
  BlockTimes attention, mlp, shared_experts, experts, output;
  BlockTimes::BothWays scores;  // attention itself, over the whole sequence
  BlockTimes::BothWays embedding;
};

class Roofline {
 public:
  Roofline(const Gpu& gpu, const Layout& layout);

  // `expert_load` is the rank's routed tokens over the mean.
  ComputeTimes times(double expert_load) const;

  // Forward and backward, without recomputation.
  Time layerTime() const;

  // Kernels that only read and write so many bytes.
  Time moving(double bytes, int kernels = 1) const { return running(0, bytes, kernels); }

 private:
  Time running(double arithmetic_seconds, double bytes, int kernels) const;
  BlockTimes::Multiplies multiplying(const std::vector<Matrix>& matrices, double rows, int copies,
                                     bool fp8) const;
  BlockTimes::BothWays elementwise(double elements, double forward_passes, double backward_passes) const;
  BlockTimes::BothWays scoring() const;
  BlockTimes mlp(const Block& block, double rows, int copies) const;

  const GpuCompute& gpu_;
  const Layout& layout_;
  const Training& job_;
  double slowdown_;            // of every kernel
  double attention_slowdown_;  // over cuDNN's
};

}  // namespace fabsim::training

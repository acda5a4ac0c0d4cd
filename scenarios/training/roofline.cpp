#include "scenarios/training/roofline.hpp"

#include <algorithm>
#include <cmath>

namespace fabsim::training {

Time BlockTimes::whole() const {
  return outer.forward + outer.backward + inner.forward + inner.backward +
         (first.forward + last.forward) * 2 + first.weight_gradient + last.weight_gradient;
}

Roofline::Roofline(const Gpu& gpu, const Layout& layout)
    : gpu_(gpu.compute), layout_(layout), job_(layout.job()) {
  // The largest of n normal deviates is about the root of 2 ln n.
  slowdown_ = (1 + job_.jitter * std::sqrt(2 * std::log(layout.gpus()))) / gpu_.speed;
  const bool lags = job_.attention != AttentionKernel::Cudnn && gpu.compute_capability >= 90;
  attention_slowdown_ = (lags ? job_.figures.flash_on_hopper : 1) *
                        (job_.attention == AttentionKernel::Flash1 ? job_.figures.flash1 : 1);
}

Time Roofline::running(double arithmetic_seconds, double bytes, int kernels) const {
  const double moving = bytes / (toGigabytesPerSecond(gpu_.memory_rate) * 1e9 * gpu_.memory_efficiency);
  const double seconds = std::max(arithmetic_seconds, moving) + toMicroseconds(gpu_.kernel) / 1e6 * kernels;
  return Time(roundToNearest(std::min(seconds * slowdown_, kMostSeconds) * 1e12));
}

// The rows are shared among `copies` of the matrices, one for each expert.
BlockTimes::Multiplies Roofline::multiplying(const std::vector<Matrix>& matrices, double rows, int copies,
                                             bool fp8) const {
  const double rate = fp8 ? gpu_.fp8_flops * gpu_.fp8_efficiency : gpu_.bf16_flops * gpu_.multiply_efficiency;
  double weights = 0, widths = static_cast<double>(matrices.front().in);
  for (const Matrix& matrix : matrices) {
    weights += static_cast<double>(matrix.elements());
    widths += static_cast<double>(matrix.out);
  }
  const double seconds = 2 * rows * weights / rate, activations = 2 * rows * widths;
  // An operand is read in bf16 and written in fp8 twice, once transposed: the input forward, and the
  // output's gradient backward.
  const Time casts = fp8 ? moving(activations, 1) : Time();
  return {running(seconds, activations + 2 * weights * copies, copies) + casts,
          running(seconds, activations + 2 * job_.gradientBytes() * weights * copies, copies)};
}

// A pass reads or writes each element once, in bf16.
BlockTimes::BothWays Roofline::elementwise(double elements, double forward_passes,
                                           double backward_passes) const {
  const double bytes = 2 * elements * (job_.kernels == KernelSet::Eager ? job_.figures.eager_traffic : 1);
  return {moving(bytes * forward_passes), moving(bytes * backward_passes)};
}

BlockTimes::BothWays Roofline::scoring() const {
  const int heads = job_.model.heads / job_.parallel.tensor, kernels = job_.parallel.context;
  const double pairs = static_cast<double>(layout_.tokens()) * job_.sequence * heads;
  const double causal_flops = pairs * keyAndValueDim(job_.model);
  if (job_.attention == AttentionKernel::Unfused) {
    // Scores are written, go through softmax and dropout, and are read; so are those that the mask removes.
    const double seconds = 2 * causal_flops / (gpu_.bf16_flops * gpu_.multiply_efficiency);
    return {running(seconds, 2 * pairs * 6, 4 * kernels), running(2 * seconds, 2 * pairs * 8, 6 * kernels)};
  }
  // Backward makes five multiplies to forward's two, as it computes the scores again.
  const double seconds = causal_flops / (gpu_.bf16_flops * gpu_.attention_efficiency) * attention_slowdown_;
  return {running(seconds, 0, kernels), running(2.5 * seconds, 0, kernels)};
}

BlockTimes Roofline::mlp(const Block& block, double rows, int copies) const {
  const double inputs = static_cast<double>(block.first.size());
  return {{},
          multiplying(block.first, rows, copies, job_.fp8),
          elementwise(rows * static_cast<double>(block.last.in), inputs + 1, 2 * inputs + 1),
          multiplying({block.last}, rows, copies, job_.fp8)};
}

ComputeTimes Roofline::times(double expert_load) const {
  const Transformer& model = job_.model;
  const Parallelism& parallel = job_.parallel;
  const auto rows = static_cast<double>(layout_.tokens());
  const double outer_elements = static_cast<double>(layout_.outerTokens()) * model.hidden;
  const BlockTimes::BothWays norm_and_residual = elementwise(outer_elements, 2 + 3, 3 + 3);

  ComputeTimes times;
  const Block attention = attentionOf(model, parallel.tensor);
  times.attention = {norm_and_residual, multiplying(attention.first, rows, 1, job_.fp8),
                     elementwise(rows * static_cast<double>(attention.innerWidth()), 2, 2),
                     multiplying({attention.last}, rows, 1, job_.fp8)};
  times.scores = scoring();
  times.mlp = mlp(mlpOf(model, model.ffn, parallel.tensor), rows, 1);
  times.mlp.outer = norm_and_residual;
  times.embedding = elementwise(rows * model.hidden, 2, 2);

  // The loss makes the logits fp32, and goes over them for their maximum, their sum and their gradient.
  const Matrix output = outputOf(model, parallel.tensor);
  times.output = {elementwise(outer_elements, 2, 3),
                  multiplying({output}, rows, 1, false),
                  elementwise(rows * static_cast<double>(output.out), 7, 3),
                  {}};
  if (model.experts == 0) return times;

  if (model.shared_ffn > 0)
    times.shared_experts = mlp(mlpOf(model, model.shared_ffn, parallel.tensor), rows, 1);
  const double routed = static_cast<double>(layout_.outerTokens()) * model.experts_per_token;
  times.experts = mlp(mlpOf(model, model.expert_ffn, parallel.expert_tensor),
                      routed * parallel.expert_tensor * expert_load, model.experts / parallel.expert);
  // Tokens are put in the order of their ranks and then of their experts, and back again.
  const BlockTimes::BothWays ordering = elementwise(routed * model.hidden, 8, 8);
  times.experts.outer = {norm_and_residual.forward + ordering.forward,
                         norm_and_residual.backward + ordering.backward};
  return times;
}

Time Roofline::layerTime() const {
  const ComputeTimes all = times(1);
  return all.attention.whole() + all.scores.forward + all.scores.backward +
         (job_.model.experts > 0 ? all.experts : all.mlp).whole();
}

}  // namespace fabsim::training

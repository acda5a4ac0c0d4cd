#include "scenarios/training/memory.hpp"

#include <algorithm>

#include "scenarios/training/data_parallel.hpp"

namespace fabsim::training {
namespace {

constexpr double kAdamBytes = 12;  // an fp32 copy of the weight, and two moments

double stateBytes(const Layout& layout, const std::vector<Chunk>& chunks, WeightSort sort, int shards) {
  const Training& job = layout.job();
  const auto weights = static_cast<double>(weightCount(layout, chunks, sort));
  if (job.sharding != Sharding::Full) return weights * (2 + job.gradientBytes() + kAdamBytes / shards);
  const Chunk two_layers(2, partOf(job.model, job.model.layers - 1));
  const double gathered =
      job.reshard ? static_cast<double>(weightCount(layout, {two_layers}, sort)) : weights;
  const double accumulated = job.parallel.pipeline > 1 ? weights : 0;
  return (weights / shards + accumulated) * job.gradientBytes() + weights / shards * kAdamBytes +
         2 * gathered;
}

// What a microbatch's forward pass leaves for backward.
double savedBytes(const Layout& layout, Part part, Recompute recompute) {
  const Training& job = layout.job();
  const Transformer& model = job.model;
  const int tensor = job.parallel.tensor;
  const std::int64_t tokens = layout.tokens(), input = layout.outerTokens() * model.hidden;
  const auto inner = [](const Block& block) { return block.innerWidth() + block.last.in; };
  if (part == Part::Embedding) return 0;
  if (part == Part::Output) return 4 * static_cast<double>(tokens * outputOf(model, tensor).out);
  if (recompute == Recompute::Full) return 2 * static_cast<double>(input);
  std::int64_t elements = 4 * input + tokens * inner(attentionOf(model, tensor));
  if (part == Part::DenseLayer) {
    elements += tokens * inner(mlpOf(model, model.ffn, tensor));
  } else {
    elements += tokens * inner(mlpOf(model, model.shared_ffn, tensor)) +
                layout.outerTokens() * model.experts_per_token *
                    (2 * model.hidden + inner(mlpOf(model, model.expert_ffn, 1)));
  }
  const bool keeps_half = recompute == Recompute::Selective && job.framework == Framework::PyTorch;
  return (keeps_half ? 1 : 2) * static_cast<double>(elements);
}

}  // namespace

MemoryUse memoryOf(const Layout& layout, int stage) {
  const Training& job = layout.job();
  const std::vector<Chunk> chunks = layout.chunksOf(stage);
  MemoryUse use{stateBytes(layout, chunks, &PartWeights::dense, layout.denseGroup().shards) +
                stateBytes(layout, chunks, &PartWeights::expert, layout.expertGroup().shards)};
  std::vector<double> saved(chunks.size());
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    for (const Part part : chunks[i]) saved[i] += savedBytes(layout, part, job.recompute);
  }
  double held = 0;
  for (const Pass& pass : layout.scheduleOf(stage)) {
    held += pass.forward ? saved[pass.chunk] : -saved[pass.chunk];
    use.activations = std::max(use.activations, held);
  }
  return use;
}

}  // namespace fabsim::training

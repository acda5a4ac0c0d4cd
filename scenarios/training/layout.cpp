#include "scenarios/training/layout.hpp"

#include <algorithm>
#include <numeric>

namespace fabsim::training {
namespace {

void appendWeights(const Block& block, std::vector<std::int64_t>& weights) {
  for (const Matrix& matrix : block.first) weights.push_back(matrix.elements());
  weights.push_back(block.last.elements());
}

}  // namespace

std::int64_t Layout::tokens() const {
  return std::int64_t{job_.micro_batch} * job_.sequence / job_.parallel.context;
}

std::int64_t Layout::outerTokens() const {
  return tokens() / (job_.sequence_parallel ? job_.parallel.tensor : 1);
}

DataGroup Layout::denseGroup() const {
  const int ranks = stageRanks() / job_.parallel.tensor;
  const int shards = job_.sharding == Sharding::None ? 1 : job_.shard_group.value_or(ranks);
  return {job_.parallel.tensor, shards, ranks / shards};
}

DataGroup Layout::expertGroup() const {
  const int stride = job_.parallel.expert_tensor * job_.parallel.expert, ranks = stageRanks() / stride;
  const int replicas = job_.sharding == Sharding::None ? ranks : std::gcd(ranks, denseGroup().replicas);
  return {stride, ranks / replicas, replicas};
}

std::vector<Chunk> Layout::chunksOf(int stage) const {
  const int slices = job_.parallel.pipeline * job_.parallel.chunks;
  // Layers that are left over go to the middle, as the ends have the embedding and the output layer.
  const int each = job_.model.layers / slices, over = job_.model.layers % slices;
  const auto first_layer = [&](int slice) {
    return slice * each + std::clamp(slice - (slices - over) / 2, 0, over);
  };
  std::vector<Chunk> chunks;
  for (int slice = stage; slice < slices; slice += job_.parallel.pipeline) {
    Chunk& chunk = chunks.emplace_back();
    if (slice == 0) chunk.push_back(Part::Embedding);
    for (int layer = first_layer(slice); layer < first_layer(slice + 1); ++layer)
      chunk.push_back(partOf(job_.model, layer));
    if (slice == slices - 1) chunk.push_back(Part::Output);
  }
  return chunks;
}

PartWeights Layout::weightsOf(Part part) const {
  const Transformer& model = job_.model;
  const Parallelism& parallel = job_.parallel;
  const std::int64_t norm = model.hidden, embedding = outputOf(model, parallel.tensor).elements();
  if (part == Part::Embedding) return {{embedding}, {}};
  if (part == Part::Output) {
    // Another stage needs a copy of tied weights.
    return {model.tied && parallel.pipeline == 1 ? std::vector{norm} : std::vector{norm, embedding}, {}};
  }
  PartWeights weights{{norm}, {}};
  appendWeights(attentionOf(model, parallel.tensor), weights.dense);
  weights.dense.push_back(norm);
  if (part == Part::DenseLayer) {
    appendWeights(mlpOf(model, model.ffn, parallel.tensor), weights.dense);
    return weights;
  }
  weights.dense.push_back(norm * model.experts);
  if (model.shared_ffn > 0) appendWeights(mlpOf(model, model.shared_ffn, parallel.tensor), weights.dense);
  const bool apart = parallel.expert > 1 || parallel.expert_tensor != parallel.tensor;
  const Block expert = mlpOf(model, model.expert_ffn, parallel.expert_tensor);
  for (int i = 0; i < model.experts / parallel.expert; ++i)
    appendWeights(expert, apart ? weights.expert : weights.dense);
  return weights;
}

std::vector<Pass> Layout::scheduleOf(int stage) const {
  const int stages = job_.parallel.pipeline, chunks = job_.parallel.chunks, count = chunks * microbatches();
  const int later = stages - stage - 1;
  const int warm_up = std::min(chunks == 1 ? later : 2 * later + (chunks - 1) * stages, count);
  const auto pass = [&](bool forward, int index) {
    const int chunk = index / stages % chunks;
    return Pass{forward, forward ? chunk : chunks - 1 - chunk,
                index / (stages * chunks) * stages + index % stages};
  };
  std::vector<Pass> passes;
  for (int i = 0; i < count + warm_up; ++i) {
    if (i < count) passes.push_back(pass(true, i));
    if (i >= warm_up) passes.push_back(pass(false, i - warm_up));
  }
  return passes;
}

}  // namespace fabsim::training

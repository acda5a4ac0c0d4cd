#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace fabsim {

// DeepSeek's attention, whose queries, keys and values come from narrow projections.
struct LatentAttention {
  int query_rank = 0;  // zero if queries are projected directly
  int kv_rank = 0;
  int plain_dim = 0, rotary_dim = 0, value_dim = 0;  // of a head

  bool operator==(const LatentAttention&) const = default;
};

// The shape of a decoder-only model.
struct Transformer {
  int layers = 0, hidden = 0, ffn = 0, heads = 0, kv_heads = 0, head_dim = 0, vocabulary = 0;
  bool gated = false, tied = false;
  std::optional<LatentAttention> latent{};

  int experts = 0, experts_per_token = 0, expert_ffn = 0;
  int shared_ffn = 0;    // of the experts that every token takes, together
  int dense_layers = 0;  // that come first
  int expert_period = 1;

  bool operator==(const Transformer&) const = default;
};

namespace training {

// What a pipeline stage is made of.
enum class Part { Embedding, DenseLayer, ExpertLayer, Output };

inline bool isLayer(Part part) { return part == Part::DenseLayer || part == Part::ExpertLayer; }
Part partOf(const Transformer& model, int layer);

struct Matrix {
  std::int64_t in = 0, out = 0;

  std::int64_t elements() const { return in * out; }
};

// The weights of attention or of an MLP. Tensor parallelism splits the first by columns and the last by rows.
struct Block {
  std::vector<Matrix> first;
  Matrix last;

  std::int64_t elements() const;
  std::int64_t innerWidth() const;  // of what the first give each token
};

// One rank's share, among so many.
Block attentionOf(const Transformer& model, int ranks);
Block mlpOf(const Transformer& model, int width, int ranks);
Matrix outputOf(const Transformer& model, int ranks);

// The widths of a head's key and value together, which is also what attention multiplies for each pair.
int keyAndValueDim(const Transformer& model);

// Of forward and backward, with causal attention and without recomputation, as Megatron counts them.
double flopsPerToken(const Transformer& model, int sequence);

}  // namespace training
}  // namespace fabsim

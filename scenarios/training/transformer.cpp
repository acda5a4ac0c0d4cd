#include "scenarios/training/transformer.hpp"

#include "sim/units.hpp"

namespace fabsim::training {

Part partOf(const Transformer& model, int layer) {
  const bool routes = model.experts > 0 && layer >= model.dense_layers && layer % model.expert_period == 0;
  return routes ? Part::ExpertLayer : Part::DenseLayer;
}

std::int64_t Block::elements() const {
  std::int64_t sum = last.elements();
  for (const Matrix& matrix : first) sum += matrix.elements();
  return sum;
}

std::int64_t Block::innerWidth() const {
  std::int64_t sum = 0;
  for (const Matrix& matrix : first) sum += matrix.out;
  return sum;
}

Block attentionOf(const Transformer& model, int ranks) {
  const std::int64_t hidden = model.hidden, heads = model.heads / ranks;
  if (!model.latent) {
    const Matrix key{hidden, std::int64_t{model.kv_heads} / ranks * model.head_dim};
    return {{{hidden, heads * model.head_dim}, key, key}, {heads * model.head_dim, hidden}};
  }
  const LatentAttention& latent = *model.latent;
  Block block{{{hidden, divideRoundingUp(latent.kv_rank + latent.rotary_dim, ranks)},
               {latent.kv_rank, heads * (latent.plain_dim + latent.value_dim)}},
              {heads * latent.value_dim, hidden}};
  if (latent.query_rank > 0) block.first.push_back({hidden, divideRoundingUp(latent.query_rank, ranks)});
  block.first.push_back(
      {latent.query_rank > 0 ? latent.query_rank : hidden, heads * (latent.plain_dim + latent.rotary_dim)});
  return block;
}

Block mlpOf(const Transformer& model, int width, int ranks) {
  return {std::vector(model.gated ? 2 : 1, Matrix{model.hidden, width / ranks}),
          {width / ranks, model.hidden}};
}

Matrix outputOf(const Transformer& model, int ranks) {
  return {model.hidden, divideRoundingUp(model.vocabulary, ranks)};
}

int keyAndValueDim(const Transformer& model) {
  return model.latent ? model.latent->plain_dim + model.latent->rotary_dim + model.latent->value_dim
                      : 2 * model.head_dim;
}

double flopsPerToken(const Transformer& model, int sequence) {
  const std::int64_t routed = model.experts_per_token * mlpOf(model, model.expert_ffn, 1).elements() +
                              mlpOf(model, model.shared_ffn, 1).elements() +
                              std::int64_t{model.hidden} * model.experts;
  auto multiplied = static_cast<double>(outputOf(model, 1).elements());
  for (int layer = 0; layer < model.layers; ++layer) {
    multiplied += static_cast<double>(
        attentionOf(model, 1).elements() +
        (partOf(model, layer) == Part::ExpertLayer ? routed : mlpOf(model, model.ffn, 1).elements()));
  }
  return 6 * multiplied + 3.0 * model.layers * sequence * model.heads * keyAndValueDim(model);
}

}  // namespace fabsim::training

#include "knobs.hpp"

namespace fabsim::testing {
namespace {

const std::string kTinyStep =
    "hosts: {count: 1, gpus: 4}\nfabric: {speed: 100G}\n"
    "jobs: [{training: {model: {num_hidden_layers: 4, hidden_size: 64, intermediate_size: 128,\n"
    "  num_attention_heads: 4, vocab_size: 256}, batch: {global: 8}, sequence: 64}}]";

}  // namespace

Knobs trainingKnobs() {
  const std::string job = "jobs.0.training.", model = job + "model.", parallel = job + "parallel.";
  const std::string tensor = parallel + "tensor=2", fsdp = job + "sharding=full", fp8 = job + "precision=fp8";
  const std::string experts = job + "model={num_experts: 4, num_experts_per_tok: 2}";
  const std::string latent =
      job + "model={kv_lora_rank: 16, qk_nope_head_dim: 16, qk_rope_head_dim: 8, v_head_dim: 16}";
  const std::string slow = "hosts.gpu.bf16_TFLOPS=1";  // so that arithmetic limits these small multiplies
  Knobs all{
      {},
      {"jobs.N.trace", "jobs.N.training.measured_step", "hosts.gpu.memory"}};  // a reader, a fit, a warning
  for (const auto& [change, given] : std::vector<std::pair<std::string, std::vector<std::string>>>{
           {model + "base=gpt3-175b", {}},
           {model + "model_type=gpt2", {}},
           {model + "num_hidden_layers=2", {}},
           {model + "hidden_size=32", {}},
           {model + "intermediate_size=64", {}},
           {model + "num_attention_heads=2", {model + "head_dim=16"}},
           {model + "num_key_value_heads=2", {}},
           {model + "head_dim=8", {}},
           {model + "vocab_size=128", {}},
           {model + "tie_word_embeddings=true", {}},
           {model + "gated_mlp=false", {}},
           {model + "num_experts=2", {experts}},
           {model + "num_experts_per_tok=1", {experts}},
           {model + "moe_intermediate_size=32", {experts}},
           {model + "n_shared_experts=1", {experts}},
           {model + "shared_expert_intermediate_size=32", {experts}},
           {model + "first_k_dense_replace=1", {experts}},
           {model + "moe_layer_freq=2", {experts}},
           {model + "kv_lora_rank=32", {latent}},
           {model + "q_lora_rank=16", {latent}},
           {model + "qk_nope_head_dim=8", {latent}},
           {model + "qk_rope_head_dim=16", {latent}},
           {model + "v_head_dim=8", {latent}},
           {tensor, {}},
           {parallel + "sequence=false", {tensor}},
           {parallel + "context=2", {}},
           {parallel + "pipeline=2", {}},
           {parallel + "virtual=2", {parallel + "pipeline=2"}},
           {parallel + "expert=2", {experts}},
           {parallel + "expert_tensor=2", {experts}},
           {job + "expert_imbalance=1.5", {experts, parallel + "expert=2"}},
           {fsdp, {}},
           {job + "shard_group=2", {}},
           {job + "reshard=false", {fsdp}},
           {job + "bucket=1MiB", {model + "intermediate_size=2048"}},
           {job + "batch.global=4", {}},
           {job + "batch.micro=2", {}},
           {job + "sequence=32", {}},
           {fp8, {}},
           {job + "gradients=bf16", {}},
           {job + "recompute=full", {}},
           {job + "overlap.data=false", {fsdp}},
           {job + "overlap.tensor=true", {tensor}},
           {job + "framework=pytorch", {}},
           {job + "kernels=eager", {}},
           {job + "attention=flash2", {}},
           {job + "jitter=0", {}},
           {slow, {}},
           {"hosts.gpu.fp8_TFLOPS=1", {fp8}},
           {"hosts.gpu.memory_GBps=100", {}},
           {"hosts.gpu.multiprocessors=50", {fsdp}},
           {"hosts.gpu.multiply_efficiency=0.1", {slow}},
           {"hosts.gpu.fp8_efficiency=0.1", {fp8, "hosts.gpu.fp8_TFLOPS=1"}},
           {"hosts.gpu.attention_efficiency=0.1", {}},
           {"hosts.gpu.memory_efficiency=0.1", {}},
           {"hosts.gpu.kernel=1us", {}},
           {"hosts.gpu.channel_share=0.1", {fsdp}},
           {"hosts.gpu.speed=2", {}},
           {"hosts.gpu.speeds=[1, 1, 0.5, 1]", {}}})
    all.knobs.push_back({kTinyStep, change, given});
  return all;
}

}  // namespace fabsim::testing

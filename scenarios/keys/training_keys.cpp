#include "scenarios/format/limits.hpp"
#include "scenarios/keys/keys.hpp"

namespace fabsim::input {
namespace {

constexpr std::string_view kMegatron = "Megatron-Core 0.14";

Key switchedKey(std::string_view name, std::string_view help) {
  return Key(name, help).oneOf({"true", "false"});
}
Key widthKey(std::string_view name, std::string_view help) { return Key(name, help).integer(1, 1 << 18); }
Key headsKey(std::string_view name, std::string_view help) { return Key(name, help).integer(1, 1024); }

Key transformerKey() {
  constexpr std::string_view kLatent = "needed with kv_lora_rank";
  return Key("model",
             "A model of the catalogue, the path of a Hugging Face config.json, or a map of that file's "
             "keys.")
      .map({
          Key("base", "A model of the catalogue or a config.json, for the keys that are left out.")
              .text()
              .derived("none"),
          Key("model_type", "The family, for the defaults of gated_mlp and tie_word_embeddings.")
              .text()
              .byDefault("llama"),
          Key("num_hidden_layers", "Layers.").integer(1, 1024),
          widthKey("hidden_size", "The width between layers."),
          widthKey("intermediate_size", "The width of a dense MLP.")
              .derived("4 x hidden_size if the MLP is not gated"),
          headsKey("num_attention_heads", "Query heads."),
          headsKey("num_key_value_heads", "Key and value heads.").derived("num_attention_heads"),
          headsKey("head_dim", "The width of a head.").derived("hidden_size / num_attention_heads"),
          Key("vocab_size", "Tokens of the vocabulary.").integer(1, 1 << 22),
          switchedKey("tie_word_embeddings", "The output layer uses the embedding's weights.")
              .derived("as is usual for model_type"),
          switchedKey("gated_mlp", "An MLP has three matrices, as with SwiGLU, rather than two.")
              .derived("as is usual for model_type"),
          Key("num_experts",
              "Routed experts of a layer; also read as num_local_experts and n_routed_experts.")
              .integer(0, 4096)
              .byDefault("0"),
          headsKey("num_experts_per_tok", "Experts that each token is routed to.")
              .derived("needed with experts"),
          widthKey("moe_intermediate_size", "The width of an expert.").derived("intermediate_size"),
          Key("n_shared_experts", "Experts that every token takes.").integer(0, 64).byDefault("0"),
          Key("shared_expert_intermediate_size", "The width of those together.")
              .integer(0, 1 << 24)
              .derived("n_shared_experts x moe_intermediate_size"),
          Key("first_k_dense_replace", "So many first layers have a dense MLP.")
              .integer(0, 1024)
              .byDefault("0"),
          Key("moe_layer_freq", "One layer in so many has experts.").integer(1, 1024).byDefault("1"),
          widthKey("kv_lora_rank", "Latent attention: the width that keys and values come from.")
              .derived("plain attention"),
          widthKey("q_lora_rank", "The width that queries come from.").derived("hidden_size"),
          headsKey("qk_nope_head_dim", "The width of a head's key, without its rotary part.")
              .derived(kLatent),
          headsKey("qk_rope_head_dim", "The width of that part.").derived(kLatent),
          headsKey("v_head_dim", "The width of a head's value.").derived(kLatent),
      })
      .shortFor("base")
      .text();
}

Key parallelKey() {
  const auto size = [](std::string_view name, std::string_view help) {
    return Key(name, help).integer(1, 1024).byDefault("1");
  };
  return Key("parallel",
             "Ranks go by tensor, then context, data and pipeline. Data parallelism is what remains.")
      .map({
          size("tensor", "Ranks that split each layer's matrices."),
          switchedKey("sequence", "They also split the sequence between those matrices.")
              .byDefault("true", "NVIDIA's recipes and torchtitan"),
          size("context", "Ranks that split each sequence, and pass keys and values round a ring."),
          size("pipeline", "Stages."),
          size("virtual", "Chunks of the model on each stage. More than one interleaves the schedule."),
          size("expert",
               "Ranks that split a layer's experts. They are taken from a stage's, not added to them."),
          Key("expert_tensor", "Ranks that split each expert's matrices.")
              .integer(1, 1024)
              .derived("tensor, or 1 if a stage has too few ranks for that", kMegatron),
      });
}

}  // namespace

Key trainingKey() {
  return Key("training", "A training step that is generated from this description.")
      .map({
          transformerKey(),
          parallelKey(),
          Key("expert_imbalance", "The tokens of the busiest rank of each expert group, over the mean.")
              .quantity(Unit::Number, "1", "1024")
              .byDefault("1", "even routing, as in NVIDIA's published runs"),
          Key("sharding", "none is DDP, optimizer is Megatron's distributed optimizer, and full is FSDP.")
              .oneOf({"none", "optimizer", "full"})
              .byDefault("optimizer"),
          Key("shard_group",
              "Shards over only so many data-parallel ranks, and replicates across those groups.")
              .integer(1, kMaxHosts * 16)
              .derived("all"),
          switchedKey("reshard",
                      "FSDP frees a layer's weights after forward, and gathers them again for backward.")
              .derived("true without a pipeline", "torchtitan"),
          Key("bucket", "Without FSDP, gradients are reduced in buckets of at least this size.")
              .quantity(Unit::Size, "1MiB", "64GiB")
              .derived("PyTorch's 25 MiB, or Megatron's 40 million elements or a million for each rank"),
          Key("batch", "In sequences.")
              .map({
                  Key("global", "Of the whole step.").integer(1, 1 << 24),
                  Key("micro", "Of one pass through the model.").integer(1, 4096).byDefault("1"),
              }),
          Key("sequence", "Tokens of a sequence.").integer(1, 1 << 24),
          Key("precision", "The type of the layers' multiplies.")
              .oneOf({"bf16", "fp16", "fp8"})
              .byDefault("bf16"),
          Key("gradients", "The type in which gradients are reduced.")
              .oneOf({"fp32", "bf16", "fp16"})
              .byDefault("fp32", kMegatron),
          Key("recompute", "What backward computes again, to save memory.")
              .oneOf({"none", "selective", "full"})
              .byDefault("none"),
          Key("overlap", "Traffic that runs beside computing.")
              .map({
                  switchedKey("data", "Gradients and weights.").byDefault("true"),
                  switchedKey("tensor", "Activations, piece by piece with their multiplies.")
                      .byDefault("false"),
              }),
          Key("framework", "Whose buckets, recomputation and tensor-parallel calls the step has.")
              .oneOf({"megatron", "pytorch"})
              .derived("megatron with sharding: optimizer, else pytorch"),
          Key("kernels", "Norms, activations and the loss are fused by Transformer Engine and torch.compile.")
              .oneOf({"fused", "eager"})
              .derived("fused with megatron, else eager"),
          Key("attention", "Its kernel: cuDNN's or FlashAttention-3, an earlier FlashAttention, or none.")
              .oneOf({"cudnn", "flash2", "flash1", "unfused"})
              .derived("cudnn with megatron, else flash2"),
          Key("jitter",
              "The standard deviation of a GPU's computing time, as a share. All wait for the slowest.")
              .quantity(Unit::Number, "0", "1")
              .byDefault("0.026", "fitted to training steps"),
          Key("measured_step", "What a step really takes, for `fabsim calibrate` to fit the GPUs' speed to.")
              .quantity(Unit::Duration, "1us", "3600s")
              .derived("none"),
      })
      .derived("none");
}

}  // namespace fabsim::input

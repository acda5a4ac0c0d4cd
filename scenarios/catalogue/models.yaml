# Models that `training.model` can name, by the keys of their config.json. GPT-3's are from Megatron's example.

llama3-8b: {model_type: llama, num_hidden_layers: 32, hidden_size: 4096, intermediate_size: 14336,
  num_attention_heads: 32, num_key_value_heads: 8, vocab_size: 128256}

llama3-70b: {model_type: llama, num_hidden_layers: 80, hidden_size: 8192, intermediate_size: 28672,
  num_attention_heads: 64, num_key_value_heads: 8, vocab_size: 128256}

llama3-405b: {model_type: llama, num_hidden_layers: 126, hidden_size: 16384, intermediate_size: 53248,
  num_attention_heads: 128, num_key_value_heads: 8, vocab_size: 128256}

gpt3-175b: {model_type: gpt2, num_hidden_layers: 96, hidden_size: 12288, intermediate_size: 49152,
  num_attention_heads: 96, vocab_size: 51200}

mixtral-8x7b: {model_type: mixtral, num_hidden_layers: 32, hidden_size: 4096, intermediate_size: 14336,
  num_attention_heads: 32, num_key_value_heads: 8, vocab_size: 32000, num_experts: 8, num_experts_per_tok: 2}

qwen3-235b: {model_type: qwen3_moe, num_hidden_layers: 94, hidden_size: 4096, intermediate_size: 12288,
  num_attention_heads: 64, num_key_value_heads: 4, head_dim: 128, vocab_size: 151936,
  num_experts: 128, num_experts_per_tok: 8, moe_intermediate_size: 1536}

deepseek-v3: {model_type: deepseek_v3, num_hidden_layers: 61, hidden_size: 7168, intermediate_size: 18432,
  num_attention_heads: 128, vocab_size: 129280,
  num_experts: 256, num_experts_per_tok: 8, moe_intermediate_size: 2048, n_shared_experts: 1, first_k_dense_replace: 3,
  q_lora_rank: 1536, kv_lora_rank: 512, qk_nope_head_dim: 128, qk_rope_head_dim: 64, v_head_dim: 128}

// Reads `training.model`.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "scenarios/format/spelling.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/sections/training.hpp"

namespace fabsim::input {
namespace {

const Key& declaredModel() {
  return *scenarioKey().member("jobs")->item.front().member("training")->member("model");
}

const Node& modelCatalogue() {
  static const Node root = readYaml(std::string(modelCatalogueText()), "models.yaml");
  return root;
}

// What other families' files call the same things.
std::string declaredNameOf(const std::string& name) {
  static const std::map<std::string, std::string> others{{"num_local_experts", "num_experts"},
                                                         {"n_routed_experts", "num_experts"},
                                                         {"moe_num_experts", "num_experts"},
                                                         {"moe_k", "num_experts_per_tok"},
                                                         {"moe_num_shared_experts", "n_shared_experts"},
                                                         {"moe_layer_start_index", "first_k_dense_replace"},
                                                         {"moe_layer_interval", "moe_layer_freq"},
                                                         {"n_layer", "num_hidden_layers"},
                                                         {"n_layers", "num_hidden_layers"},
                                                         {"n_embd", "hidden_size"},
                                                         {"d_model", "hidden_size"},
                                                         {"n_head", "num_attention_heads"},
                                                         {"n_heads", "num_attention_heads"},
                                                         {"n_inner", "intermediate_size"},
                                                         {"ffn_dim", "intermediate_size"},
                                                         {"num_kv_heads", "num_key_value_heads"},
                                                         {"num_shared_experts", "n_shared_experts"},
                                                         {"decoder_sparse_step", "moe_layer_freq"},
                                                         {"interleave_moe_layer_step", "moe_layer_freq"}};
  const auto found = others.find(lowered(name));
  return found == others.end() ? name : found->second;
}

// Returns the names that it took out. In a config.json, null asks for the default.
std::vector<std::string> keepShapeKeys(Node& model) {
  std::vector<std::string> others;
  for (Node& member : model.children) member.name = declaredNameOf(member.name);
  model.children.remove_if([&](const Node& member) {
    if (member.fromCommandLine()) return false;
    if (declaredModel().member(member.name) != nullptr) return member.kind == Node::Kind::Empty;
    // The rest of a number that its comma has cut is left for check() to name.
    if (digitsValue(member.name.substr(0, 1))) return false;
    others.push_back(excerpt(member.name));
    return true;
  });
  return others;
}

// A config.json has many keys that cost nothing, so only those that would change its shape are looked for.
void refuseOtherShapes(const Node& config) {
  for (const Node& member : config.children) {
    const std::string name = lowered(member.name), value = lowered(member.text);
    const bool in_use =
        member.kind != Node::Kind::Empty && value != "false" && value != "0" && value != "null";
    const auto begins = [&](std::string_view start) { return name.starts_with(start); };
    if (in_use && std::ranges::any_of(
                      Words{"mamba_", "hybrid_", "linear_", "multi_query", "intermediate_size_"}, begins)) {
      member.refuse(
          "describes layers of a kind that is not modelled; give the nearest plain transformer as a map of "
          "keys, or replay a trace");
    }
  }
}

bool isOfFamily(const Section& model, const Words& families) {
  return std::ranges::count(families, lowered(model.get("model_type").text)) > 0;
}

void readExperts(const Section& section, Transformer& model) {
  model.experts = section.get("num_experts").as<int>();
  if (model.experts == 0) {
    if (const Node* routed = section.given("num_experts_per_tok")) routed->refuse("needs num_experts");
    return;
  }
  const Node& routed = section.get("num_experts_per_tok");
  if (routed.count > model.experts) routed.refuse(fmt::format("is more than the {} experts", model.experts));
  model.experts_per_token = routed.as<int>();
  model.expert_ffn = section.getOr("moe_intermediate_size", model.ffn).as<int>();
  model.shared_ffn =
      section
          .getOr("shared_expert_intermediate_size", section.get("n_shared_experts").count * model.expert_ffn)
          .as<int>();
  model.dense_layers = section.get("first_k_dense_replace").as<int>();
  model.expert_period = section.get("moe_layer_freq").as<int>();
}

}  // namespace

void tidyModels(Node& root, Findings& findings) {
  Node* jobs = root.find("jobs");
  if (jobs == nullptr) return;
  int index = -1;
  for (Node& job : jobs->children) {
    ++index;
    Node* training = job.find("training");
    Node* model = training == nullptr ? nullptr : training->find("model");
    if (model == nullptr || !model->isMap()) continue;
    const std::vector<std::string> others = keepShapeKeys(*model);
    if (others.empty()) continue;
    findings.add({"inert", Severity::Warning, fmt::format("jobs.{}.training.model", index),
                  fmt::format("These keys of the model are not read: {}.", someOf(others, 8)),
                  "Check their spelling, or remove them."});
  }
}

void inlineModelFile(Node& model, const std::filesystem::path& folder, FileTexts& files) {
  const Node* base = model.isMap() ? model.find("base") : &model;
  if (base == nullptr || modelCatalogue().find(base->text) != nullptr) return;
  std::filesystem::path file = folder / base->text;
  std::error_code error;
  if (std::filesystem::is_directory(file, error)) file /= "config.json";
  if (!std::filesystem::exists(file, error) && !lowered(base->text).ends_with(".json")) {
    Words names;
    for (const Node& entry : modelCatalogue().children) names.emplace_back(entry.name);
    base->refuse(fmt::format("'{}' is neither a model of the catalogue nor a config.json{}",
                             excerpt(base->text), suggestion(base->text, names)));
  }
  const Node whole = readYaml(readNamedFile(*base, file, files), oneLine(file.string()));
  // A model that also takes images keeps its language model's keys apart.
  const Node* language = whole.find("text_config");
  Node config = language != nullptr ? *language : whole;
  config.path = model.path;
  if (!config.isMap()) config.refuse("expected the keys of a Hugging Face config.json");
  refuseOtherShapes(config);
  keepShapeKeys(config);
  config.erase("base");
  check(config, declaredModel());
  expandShorthand(model, &declaredModel());
  model.erase("base");
  merge(config, model, &declaredModel());
  model.children = std::move(config.children);
}

Transformer readTransformer(const Section& section) {
  if (const Node* base = section.given("base")) {
    const Node& entry = *modelCatalogue().find(base->text);
    for (const Node& figure : entry.children)
      section.getOr(figure.name, figure.text, "catalogue: " + entry.name);
  }
  const auto flag = [&](std::string_view name, bool usual) {
    return section.getOr(name, std::string(usual ? "true" : "false")).text == "true";
  };
  Transformer model;
  model.layers = section.get("num_hidden_layers").as<int>();
  model.hidden = section.get("hidden_size").as<int>();
  model.heads = section.get("num_attention_heads").as<int>();
  model.vocabulary = section.get("vocab_size").as<int>();
  model.gated =
      flag("gated_mlp", !isOfFamily(section, {"gpt2", "gpt_neox", "gptj", "gpt_bigcode", "opt", "bloom",
                                              "mpt", "falcon", "phi", "nemotron", "starcoder2"}));
  model.tied = flag("tie_word_embeddings",
                    isOfFamily(section, {"gpt2", "gpt_bigcode", "opt", "bloom", "mpt", "falcon", "starcoder2",
                                         "gemma", "gemma2", "gemma3_text", "cohere"}));
  model.ffn = (model.gated ? section.get("intermediate_size")
                           : section.getOr("intermediate_size", std::int64_t{4} * model.hidden))
                  .as<int>();
  const Node& kv_heads = section.getOr("num_key_value_heads", model.heads);
  model.kv_heads = kv_heads.as<int>();
  if (model.heads % model.kv_heads != 0)
    kv_heads.refuse(fmt::format("does not divide the {} attention heads", model.heads));
  if (const Node* rank = section.node().find("kv_lora_rank")) {
    const Node* query_rank = section.node().find("q_lora_rank");
    model.latent = {query_rank == nullptr ? 0 : query_rank->as<int>(), rank->as<int>(),
                    section.get("qk_nope_head_dim").as<int>(), section.get("qk_rope_head_dim").as<int>(),
                    section.get("v_head_dim").as<int>()};
  } else {
    model.head_dim = section.getOr("head_dim", model.hidden / model.heads).as<int>();
  }
  readExperts(section, model);
  return model;
}

}  // namespace fabsim::input

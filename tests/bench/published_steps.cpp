#include "tests/bench/published_steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "models/run/run.hpp"
#include "scenarios/format/json_text.hpp"
#include "scenarios/load.hpp"

namespace fabsim::testing {
namespace {

bool mentions(const Json& text, std::string_view word) {
  return text.get<std::string>().find(word) != std::string::npos;
}

Json publishedGpu(const Json& name) {
  if (name == "a100-sxm-40gb") return {{"model", "A100"}, {"memory", "40GiB"}, {"memory_GBps", 1555}};
  // It has HBM2e and 500 W. Its peak is not published, and is taken to be that of the H100 NVL.
  if (name == "h100-96gb-hbm2e-500w") {
    return {{"model", "H100"},
            {"memory", "96GiB"},
            {"memory_GBps", 2400},
            {"bf16_TFLOPS", 835},
            {"fp8_TFLOPS", 1671}};
  }
  return name.get<std::string>().substr(0, 4);
}

Json publishedModel(const Json& model) {
  Json keys = model.value("mla", Json::object());
  for (const auto& [ours, theirs] : {std::pair("num_hidden_layers", "layers"),
                                     {"hidden_size", "hidden"},
                                     {"intermediate_size", "ffn"},
                                     {"num_attention_heads", "heads"},
                                     {"num_key_value_heads", "kv_heads"},
                                     {"head_dim", "head_dim"},
                                     {"vocab_size", "vocab"},
                                     {"gated_mlp", "gated_mlp"},
                                     {"tie_word_embeddings", "tied_embeddings"},
                                     {"num_experts", "experts"},
                                     {"num_experts_per_tok", "top_k"},
                                     {"moe_intermediate_size", "expert_ffn"},
                                     {"n_shared_experts", "shared_experts"},
                                     {"first_k_dense_replace", "dense_layers"}}) {
    if (model.contains(theirs)) keys[ours] = model[theirs];
  }
  return keys;
}

Json publishedTraining(const Json& row) {
  const bool fsdp = mentions(row["dp_mode"], "fsdp");
  Json training{{"model", publishedModel(row["model"])},
                {"parallel",
                 {{"tensor", row["tp"]},
                  {"sequence", row["sequence_parallel"]},
                  {"context", row["cp"]},
                  {"pipeline", row["pp"]},
                  {"virtual", row["vp"]},
                  {"expert", row["ep"]}}},
                {"sharding", fsdp                      ? "full"
                             : row["dp_mode"] == "ddp" ? "none"
                                                       : "optimizer"},
                {"batch", {{"global", row["global_batch"]}, {"micro", row["micro_batch"]}}},
                {"sequence", row["seq_len"]},
                {"precision", row["precision"]},
                {"gradients", row["grad_bytes"] == 4 ? "fp32" : "bf16"},
                {"recompute", row["recompute"].is_null() ? Json("none") : row["recompute"]},
                // Where NVIDIA's pages do not say, their recipes for dense models overlap.
                {"overlap",
                 {{"data", row["dp_overlap"]},
                  {"tensor", row["tp_overlap"].is_null() ? Json(row["ep"] == 1) : row["tp_overlap"]}}}};
  if (fsdp) training["reshard"] = row["dp_mode"] == "fsdp";
  return training;
}

PublishedStep publishedStep(const Json& file, const Json& series, const Json& row) {
  const Json& framework = file["framework"];
  const bool composer = mentions(framework, "Composer"), megatron = mentions(framework, "Megatron");
  PublishedStep step{file["source"], series["name"], row["gpus"], row["step_s"], "", ""};
  Json training = publishedTraining(row);
  training["framework"] = megatron ? "megatron" : "pytorch";
  training["kernels"] = composer || mentions(series["name"], "eager") ? "eager" : "fused";
  training["attention"] = mentions(framework, "2021") ? "unfused"
                          : megatron                  ? "cudnn"
                          : composer                  ? "flash1"
                                                      : "flash2";

  Json job{{"training", training}};
  if (mentions(series["name"], "25.02")) job["env"] = {{"NCCL_NVLS_ENABLE", 0}};
  // What is not stated is taken to be as in a DGX: eight NICs, on InfiniBand.
  const Json& fabric = row["fabric"];
  const int gbps = fabric["node_gbps"].is_null() ? 400 : fabric["node_gbps"].get<int>() / 8;
  step.yaml = Json{
      {"hosts", {{"count", step.gpus / 8}, {"gpu", publishedGpu(row["gpu"])}}},
      {"fabric",
       {{"type", fabric["kind"] == "roce" ? "roce" : "infiniband"}, {"speed", fmt::format("{}G", gbps)}}},
      {"jobs",
       {job}}}.dump();
  training["batch"]["global"] = row["microbatches"];
  step.work = training.dump();
  return step;
}

}  // namespace

std::vector<PublishedStep> readPublishedSteps(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".json") files.insert(entry.path());
  }
  std::vector<PublishedStep> steps;
  for (const std::filesystem::path& path : files) {
    const Json file = Json::parse(std::ifstream(path));
    for (const Json& series : file["series"]) {
      const auto first = std::ssize(steps);
      for (const Json& row : series["rows"]) {
        if (!mentions(row["notes"], "SUSPECT")) steps.push_back(publishedStep(file, series, row));
      }
      std::ranges::stable_sort(steps.begin() + first, steps.end(), {}, &PublishedStep::gpus);
    }
  }
  return steps;
}

StepRecord callTimesOf(const std::string& yaml, const std::filesystem::path& cache) {
  const std::filesystem::path file = cache / fmt::format("{:016x}.json", std::hash<std::string>()(yaml));
  if (!std::filesystem::exists(file)) {
    const Scenario scenario = parseScenario(yaml);
    RunOptions options;
    options.fidelity = Fidelity::Auto;
    const RunResult result = run(Cluster(scenario), options);
    if (result.failed()) throw std::runtime_error("this job fails: " + yaml);
    const StepRecord& record = result.simulations.front().step;
    Json communicators = Json::array();
    for (std::size_t i = 0; i < record.call_times.size(); ++i) {
      Json& entry = communicators.emplace_back();
      for (const Time time : record.call_times[i]) entry["picoseconds"].push_back(time.count());
      for (const CallChoice& choice : record.choices[i]) entry["channels"].push_back(choice.channels);
    }
    std::filesystem::create_directories(cache);
    std::ofstream(file) << communicators;
  }
  StepRecord record;
  for (Json& entry : Json::parse(std::ifstream(file))) {
    record.call_times.emplace_back();
    record.choices.emplace_back();
    for (const Json& time : entry["picoseconds"])
      record.call_times.back().emplace_back(time.get<std::int64_t>());
    for (const Json& channels : entry["channels"]) record.choices.back().push_back({.channels = channels});
  }
  return record;
}

}  // namespace fabsim::testing

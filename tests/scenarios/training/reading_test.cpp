#include "scenarios/export/export.hpp"
#include "scenarios/training/layout.hpp"
#include "scenarios/training/memory.hpp"
#include "scenarios/variants/fixed_scenario.hpp"
#include "tests/scenarios/training/support.hpp"

namespace fabsim {
namespace {

using ::testing::Contains, ::testing::HasSubstr;

// The sizes that the models' makers publish, and the FLOPs that Megatron counts.
TEST(TrainingModels, HaveTheirPublishedSizesAndArithmetic) {
  struct Row {
    std::string name;
    double billions;
    int sequence;
    double gigaflops;
  };
  for (const Row& row : {Row{"llama3-8b", 8.03, 8192, 51.5}, Row{"llama3-70b", 70.55, 8192, 449.2},
                         Row{"llama3-405b", 405.85, 8192, 2524}, Row{"gpt3-175b", 174.58, 2048, 1062},
                         Row{"mixtral-8x7b", 46.70, 4096, 79.7}, Row{"deepseek-v3", 671.03, 4096, 250.4},
                         Row{"Qwen3-235B", 235.09, 4096, 148.3}}) {
    const Training job = trainingOf(trainingWith(1, {"model=" + row.name, "sharding=none"}));
    // Without sharding a weight takes 2 bytes, its gradient 4 and Adam 12.
    EXPECT_NEAR(training::memoryOf({job, 8}, 0).state / 18e9, row.billions, 0.011) << row.name;
    EXPECT_NEAR(training::flopsPerToken(job.model, row.sequence) / 1e9 / row.gigaflops, 1, 0.001) << row.name;
  }
}

const std::string kMixtralConfig = R"({
  "architectures": ["MixtralForCausalLM"], "head_dim": null, "hidden_size": 4096, "intermediate_size": 14336,
  "model_type": "mixtral", "num_attention_heads": 32, "num_experts_per_tok": 2, "num_hidden_layers": 32,
  "num_key_value_heads": 8, "num_local_experts": 8, "rms_norm_eps": 1e-05, "rope_scaling": {"factor": 8.0},
  "tie_word_embeddings": false, "vocab_size": 32000})";

TEST(TrainingModels, AFileAMapAndTheCatalogueAgree) {
  const Transformer named = trainingOf(trainingWith(1, {"model=mixtral-8x7b"})).model;
  const ScratchFolder folder;
  const auto config = folder.write("config.json", kMixtralConfig);
  EXPECT_EQ(trainingOf(trainingWith(1, {"model=" + config.string()})).model, named);
  EXPECT_EQ(trainingOf(trainingWith(1, {"model=" + config.parent_path().string()})).model, named);
  const Scenario pasted = parseScenario(
      "hosts: {count: 1}\nfabric: {speed: 400G}\njobs: [{training: {batch: {global: 8}, sequence: 64, "
      "model: " +
      kMixtralConfig + "}}]");
  EXPECT_EQ(trainingOf(pasted).model, named);
  ASSERT_EQ(pasted.findings.size(), 1);
  EXPECT_THAT(pasted.findings[0].message, HasSubstr("rms_norm_eps"));
  const Strings cut{"model=" + config.string(), "model.num_hidden_layers=2"};
  EXPECT_EQ(trainingOf(trainingWith(1, cut)).model.layers, 2);
}

TEST(TrainingModels, AResolvedScenarioNeedsNoConfigBesideIt) {
  const ScratchFolder here, elsewhere;
  here.write("config.json", kMixtralConfig);
  const ResolvedScenario resolved = resolveScenario(
      here.write("s.yaml",
                 "hosts: {count: 1}\nfabric: {speed: 400G}\n"
                 "jobs: [{training: {model: config.json, batch: {global: 8}, sequence: 64}}]"),
      {});
  EXPECT_TRUE(sameCluster(loadScenario(elsewhere.write("s.yaml", resolved.yaml)), resolved.scenario));
}

TEST(TrainingModels, AConfigWithLayersOfAnotherKindIsRefused) {
  const ScratchFolder folder;
  std::string text = kMixtralConfig;
  const auto config =
      folder.write("config.json", text.insert(text.find('{') + 1, R"("mamba_num_heads": 128, )"));
  EXPECT_THAT(refusalOfStep(1, {"model=" + config.string()}), HasSubstr("of a kind that is not modelled"));
}

TEST(TrainingModels, MistakesAreNamed) {
  EXPECT_THAT(refusalOfStep(1, {"model=llama-70b"}), HasSubstr("did you mean llama3-70b?"));
  EXPECT_THAT(refusalOfStep(1, {"model.num_hiden_layers=2"}), HasSubstr("did you mean num_hidden_layers?"));
  EXPECT_THAT(refusalOfStep(1, {"model.num_key_value_heads=5"}), HasSubstr("does not divide the 32"));
  EXPECT_THAT(refusalOfStep(1, {"hosts.gpu=A100", "precision=fp8"}), HasSubstr("has no fp8"));
  EXPECT_THAT(refusalOfStep(1, {"expert_imbalance=2"}), HasSubstr("cannot be above 1"));
  EXPECT_THAT(refusalOfStep(1, {"batch.global=8000000"}), HasSubstr("sequences, not tokens"));
  EXPECT_THAT(refusalOfStep(1, {"batch.global=10000", "sequence=64", "parallel.tensor=8"}),
              HasSubstr("at most 4000000"));
  EXPECT_THAT(refusalOfStep(1, {"hosts.gpu.speeds=[1, 0.5]"}), HasSubstr("each of the host's 8 GPUs"));
  EXPECT_THAT(findingsOf(trainingWith(1, {"measured_step=2s"})),
              Contains("inert jobs.0.training.measured_step"));
}

TEST(TrainingLayouts, AnImpossibleOneIsRefusedWithTheNearest) {
  const auto nearest = [](int hosts, const Strings& settings) {
    const std::string refusal = refusalOfStep(hosts, settings);
    return refusal.substr(refusal.find("layout has ") + 11);
  };
  EXPECT_EQ(nearest(1, {"parallel.tensor=3"}), "parallel.tensor: 4");
  EXPECT_EQ(nearest(2, {"parallel.tensor=16"}), "parallel.tensor: 8");  // it has eight key heads
  EXPECT_EQ(nearest(1, {"batch.global=31"}), "batch.global: 32");
  EXPECT_EQ(nearest(1, {"parallel={pipeline: 8, virtual: 5}"}), "parallel.virtual: 4");
  EXPECT_EQ(nearest(1, {"parallel.expert=2"}), "parallel.expert: 1");
}

TEST(TrainingLayouts, TheNearestIsAlwaysPossible) {
  std::mt19937 random(1);
  const auto upTo = [&](unsigned most) { return static_cast<int>(random() % most) + 1; };
  for (const char* model : {"model=llama3-8b", "model=deepseek-v3"}) {
    Training job = trainingOf(trainingWith(1, {model}));
    for (int i = 0; i < 100; ++i) {
      job.parallel = {upTo(20), upTo(5), upTo(70), upTo(4), upTo(20), upTo(3)};
      job.global_batch = upTo(300);
      job.shard_group = upTo(9);
      const int gpus = upTo(200);
      EXPECT_FALSE(training::faultOf(training::nearestPossible(job, gpus), gpus)) << model << " " << i;
    }
  }
}

TEST(TrainingLayouts, AWhatIfKeepsTheFramework) {
  const FixedScenario fixed(
      "hosts: {count: 1}\nfabric: {speed: 400G}\n"
      "jobs: [{training: {model: llama3-8b, batch: {global: 8}, sequence: 64}}]",
      "s.yaml", {});
  const Training changed = trainingOf(fixed.with({"jobs.0.training.sharding=full"}).scenario);
  EXPECT_EQ(changed.framework, Framework::Megatron);
  EXPECT_EQ(changed.kernels, KernelSet::Fused);
}

}  // namespace
}  // namespace fabsim

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "models/workload/step_times.hpp"
#include "scenarios/load.hpp"

namespace fabsim::testing {
namespace {

// The vocabulary is tiny, so that the stages are equal.
std::shared_ptr<const TrainingStep> pipelinedStep(int stages, int chunks, int microbatches, int gpus,
                                                  const std::string& more) {
  const Scenario scenario = parseScenario(
      fmt::format("hosts: {{count: {0}, gpus: {3}, gpu: {{kernel: 0}}}}\nfabric: {{speed: 400G}}\n"
                  "jobs: [{{training: {{model: {{base: llama3-8b, num_hidden_layers: 24, vocab_size: 8}}, "
                  "sequence: 65536,\n"
                  "  parallel: {{pipeline: {0}, virtual: {1}}}, batch: {{global: {2}}}}}}}]",
                  stages, chunks, microbatches * gpus, gpus),
      {"jobs.0.training=" + more});
  return stepOf(scenario, scenario.jobs.front());
}

TEST(GeneratedPipeline, IdlesForItsBubbleWithAnInstantNetwork) {
  for (const auto& [stages, chunks, microbatches] :
       {std::array{4, 1, 8}, {8, 1, 3}, {2, 2, 2}, {2, 3, 6}, {4, 3, 4}, {4, 2, 12}, {3, 4, 9}}) {
    const auto step = pipelinedStep(stages, chunks, microbatches, 1, "{}");
    const StepRecord instant = replayStep(*step, {}, 0);
    Time busy;
    for (const StepTask& task : step->roles[1].tasks) busy += task.compute;
    EXPECT_NEAR(ratio(instant.end - busy, busy) / ((stages - 1.0) / (chunks * microbatches)), 1, 0.02)
        << stages << " " << chunks << " " << microbatches;
  }
}

TEST(GeneratedPipeline, NoMixOfOptionsDeadlocks) {
  for (const char* sharding : {"none", "optimizer", "full"}) {
    for (int bits = 0; bits < 32; bits += 3) {
      const auto has = [&](int bit) { return (bits >> bit & 1) == 1; };
      const std::string more = fmt::format(
          "{{sharding: {}, shard_group: 2, overlap: {{data: {}, tensor: {}}}, recompute: {}, "
          "expert_imbalance: 1.5, "
          "batch: {{global: 6}}, parallel: {{tensor: 2, context: 2, expert: 2, expert_tensor: {}}}, model: "
          "{{num_hidden_layers: 7, num_experts: 4, num_experts_per_tok: 1, first_k_dense_replace: 2, "
          "tie_word_embeddings: true}}}}",
          sharding, has(0), has(1), has(2) ? "full" : "none", has(3) ? 1 : 2);
      EXPECT_TRUE(canFinish(*pipelinedStep(3, has(4) ? 2 : 1, 1, 8, more))) << more;
    }
  }
}

}  // namespace
}  // namespace fabsim::testing

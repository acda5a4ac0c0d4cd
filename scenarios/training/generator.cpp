#include "scenarios/training/generator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/format/spelling.hpp"
#include "scenarios/slowdowns.hpp"
#include "scenarios/training/layers.hpp"
#include "scenarios/training/memory.hpp"
#include "scenarios/training/stage_writer.hpp"

namespace fabsim::training {
namespace {

// From a trial of one layer. The four more are for what data parallelism and the pipeline may add to it.
std::int64_t expectedTasks(const Layout& layout, const Roofline& roofline) {
  TrainingStep trial;
  Role role;
  CommunicatorTable communicators(trial);
  RoleWriter writer(communicators, role);
  const Stage stage{layout, roofline, communicators, writer};
  const Training& job = layout.job();
  LayerWriter layers(stage, 1);
  const Part part = job.model.experts > 0 ? Part::ExpertLayer : Part::DenseLayer;
  layers.forward(part);
  layers.backward(part);
  return (std::ssize(role.tasks) + 4) * job.model.layers * layout.microbatches() *
         (job.expert_imbalance > 1 ? 2 : 1);
}

void refuseIfTooLarge(const Scenario& scenario, const Job& job, const Layout& layout,
                      const Roofline& roofline) {
  const std::string key = job.key + ".training.batch";
  const auto layers = divideRoundingUp(layout.job().model.layers, layout.job().parallel.pipeline);
  const double microbatch_us = toMicroseconds(roofline.layerTime()) * static_cast<double>(layers) +
                               toMicroseconds(roofline.times(1).output.whole());
  if (microbatch_us / 1e6 * layout.microbatches() >= kMostSeconds) {
    scenario.source.refuse(
        key, fmt::format(
                 "the step would compute for more than {:.0f} s; a batch is counted in sequences, not tokens",
                 kMostSeconds));
  }
  if (const std::int64_t tasks = expectedTasks(layout, roofline); tasks > kMostTasks) {
    scenario.source.refuse(key,
                           fmt::format("{} microbatches make a step of about {} tasks, and at most {} are "
                                       "simulated; use a smaller global batch",
                                       layout.microbatches(), tasks, kMostTasks));
  }
}

void addRoles(const Layout& layout, const Roofline& roofline, TrainingStep& step) {
  const Parallelism& parallel = layout.job().parallel;
  const std::vector<double> loads = expertLoadsOf(layout.job());
  CommunicatorTable communicators(step);
  for (int index = 0; index < parallel.pipeline; ++index) {
    for (const bool busiest : {false, true}) {
      Role role{fmt::format("stage {}{}", index, busiest ? ", busiest experts" : ""), {}};
      for (int i = 0; i < layout.stageRanks(); ++i) {
        if (busiest == (!loads.empty() && i / parallel.expert_tensor % parallel.expert == 0))
          role.ranks.push_back(index * layout.stageRanks() + i);
      }
      if (role.ranks.empty()) continue;
      RoleWriter writer(communicators, role);
      writeStage({layout, roofline, communicators, writer, index},
                 loads.empty() ? 1 : loads[busiest ? 0 : 1]);
      role.tasks.shrink_to_fit();
      step.roles.push_back(std::move(role));
    }
  }
}

// Tasks are timed on the first host's GPU, and the others are compared with it by one layer.
std::vector<double> slowdownsOf(const Scenario& scenario, const StepJob& work, const Layout& layout) {
  const Gpu& first = scenario.hosts[work.hosts.front()].gpu;
  const Gpu* previous = &first;
  double slowdown = 1;
  return fabsim::slowdownsOf(scenario.hosts, work, [&](int rank, const GpuCompute& compute) {
    const Gpu& gpu = scenario.hosts[placeOf(work, rank).host].gpu;
    if (compute != previous->compute)
      slowdown = ratio(Roofline(gpu, layout).layerTime(), Roofline(first, layout).layerTime());
    previous = &gpu;
    return slowdown;
  });
}

Time timeAtPeak(const Scenario& scenario, const StepJob& work, double tokens) {
  const Training& job = *work.training;
  double peak = 0;
  for (const int host : work.hosts) {
    const GpuCompute& gpu = scenario.hosts[host].gpu.compute;
    peak += work.gpus * (job.fp8 ? gpu.fp8_flops : gpu.bf16_flops);
  }
  return Time(roundToNearest(tokens * flopsPerToken(job.model, job.sequence) / peak * 1e12));
}

std::optional<Finding> memoryFinding(const Scenario& scenario, const Job& job, const Layout& layout) {
  std::optional<Finding> finding;
  double worst = 1;
  for (int stage = 0; stage < layout.job().parallel.pipeline; ++stage) {
    const MemoryUse use = memoryOf(layout, stage);
    for (int rank = stage * layout.stageRanks(); rank < (stage + 1) * layout.stageRanks(); ++rank) {
      const Host& host = scenario.hosts[placeOf(std::get<StepJob>(job.work), rank).host];
      const auto memory = static_cast<double>(host.gpu.compute.memory.count());
      if (use.total() / memory <= worst) continue;
      worst = use.total() / memory;
      finding = {"gpu-memory", Severity::Warning, job.key + ".training.parallel",
                 fmt::format("The step will not fit in GPU memory: a GPU of {} has {} and needs about {}, of "
                             "which {} are activations. It is simulated as if it fitted.",
                             host.name, sizeText(memory), sizeText(use.total()), sizeText(use.activations)),
                 use.activations > use.state
                     ? "Recompute, use a smaller micro batch, or use more tensor or context parallelism."
                     : "Shard the weights further, or use more tensor, pipeline or expert parallelism."};
    }
  }
  return finding;
}

}  // namespace

TrainingStep generateStep(const Scenario& scenario, const Job& job) {
  const StepJob& work = std::get<StepJob>(job.work);
  const Training& training = *work.training;
  const Layout layout(training, rankCount(work));
  const Gpu& gpu = scenario.hosts[work.hosts.front()].gpu;
  const Roofline roofline(gpu, layout);
  refuseIfTooLarge(scenario, job, layout, roofline);

  TrainingStep step;
  step.kinds = {"tensor", "context", "expert", "pipeline", "data"};
  step.labels = {"forward", "backward", "optimizer"};
  addRoles(layout, roofline, step);
  step.slowdowns = slowdownsOf(scenario, work, layout);
  step.channel_share = gpu.compute.channel_share;
  const double tokens = static_cast<double>(training.global_batch) * training.sequence;
  step.tokens = tokens;
  step.at_peak = timeAtPeak(scenario, work, tokens);
  if (const auto finding = memoryFinding(scenario, job, layout)) step.findings.push_back(*finding);
  if (training.parallel.expert > 1) {
    step.findings.push_back({"expert-all-to-all", Severity::Info, job.key + ".training.parallel.expert",
                             "Tokens reach their experts by NCCL's all-to-all, and computing waits for it.",
                             "A job that uses DeepEP, or overlaps these calls, loses less time to them."});
  }
  return step;
}

}  // namespace fabsim::training

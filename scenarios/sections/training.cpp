#include "scenarios/sections/training.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "scenarios/ranks.hpp"
#include "scenarios/training/layout.hpp"

namespace fabsim::input {
namespace {

Parallelism readParallelism(const Section& section, const Transformer& model, int gpus, Findings& findings) {
  Parallelism parallel{section.get("tensor").as<int>(), section.get("context").as<int>(),
                       section.get("pipeline").as<int>(), section.get("virtual").as<int>(),
                       section.get("expert").as<int>()};
  const int usual = training::usualExpertTensor(parallel, gpus);
  parallel.expert_tensor = model.experts > 0 ? section.getOr("expert_tensor", usual).as<int>() : usual;
  if (model.experts == 0) findings.inert(section.given("expert_tensor"), "the model has no experts");
  if (parallel.tensor == 1) findings.inert(section.changed("sequence"), "tensor is 1");
  return parallel;
}

void readSharding(const Section& section, Training& job, Findings& findings) {
  job.sharding = section.choice<Sharding>("sharding");
  job.gradients = section.get("gradients").text == "fp32" ? DataType::Float : DataType::Bfloat16;
  job.overlap_data = section.section("overlap").get("data").text == "true";
  if (job.sharding == Sharding::None) {
    findings.inert(section.given("shard_group"), "sharding is none");
  } else {
    job.shard_group = section.ifGiven<int>("shard_group");
  }
  if (job.sharding == Sharding::Full) {
    job.reshard =
        section.getOr("reshard", std::string(job.parallel.pipeline > 1 ? "false" : "true")).text == "true";
    findings.inert(section.given("bucket"), "FSDP reduces layer by layer");
  } else {
    job.bucket = section.ifGiven<Bytes>("bucket");
    findings.inert(section.given("reshard"), "sharding is not full");
  }
}

void readSoftware(const Section& section, Training& job) {
  section.getOr("framework", std::string(job.sharding == Sharding::Optimizer ? "megatron" : "pytorch"));
  job.framework = section.choice<Framework>("framework");
  const bool megatron = job.framework == Framework::Megatron;
  section.getOr("kernels", std::string(megatron ? "fused" : "eager"));
  job.kernels = section.choice<KernelSet>("kernels");
  section.getOr("attention", std::string(megatron ? "cudnn" : "flash2"));
  job.attention = section.choice<AttentionKernel>("attention");
  job.jitter = section.get("jitter").real;
}

std::string settingsBetween(const Training& job, const Training& other) {
  std::vector<std::string> settings;
  const auto compare = [&](std::string_view key, int from, int to) {
    if (from != to) settings.push_back(fmt::format("{}: {}", key, to));
  };
  compare("parallel.tensor", job.parallel.tensor, other.parallel.tensor);
  compare("parallel.context", job.parallel.context, other.parallel.context);
  compare("parallel.pipeline", job.parallel.pipeline, other.parallel.pipeline);
  compare("parallel.virtual", job.parallel.chunks, other.parallel.chunks);
  compare("parallel.expert", job.parallel.expert, other.parallel.expert);
  if (job.model.experts > 0)
    compare("parallel.expert_tensor", job.parallel.expert_tensor, other.parallel.expert_tensor);
  compare("shard_group", job.shard_group.value_or(0), other.shard_group.value_or(0));
  compare("batch.global", job.global_batch, other.global_batch);
  return fmt::format("{}", fmt::join(settings, " and "));
}

void refuseImpossibleLayout(const Section& section, const Training& job, int gpus) {
  if (const auto fault = training::faultOf(job, gpus)) {
    section.node()
        .at(fault->key)
        ->refuse(fmt::format("{}; the nearest possible layout has {}", fault->cause,
                             settingsBetween(job, training::nearestPossible(job, gpus))));
  }
  const Transformer& model = job.model;
  if (job.parallel.tensor > 1 && !job.sequence_parallel && (job.overlap_tensor || model.experts > 0))
    section.section("parallel").get("sequence").refuse("must be true with overlap.tensor, and with experts");
  // No rank gets a token more often than it has experts.
  const double most =
      job.parallel.expert == 1
          ? 1
          : std::min<double>(job.parallel.expert, 1.0 * model.experts / model.experts_per_token);
  if (job.expert_imbalance > most) {
    section.get("expert_imbalance")
        .refuse(fmt::format("cannot be above {:.4g} with parallel.expert: {}", most, job.parallel.expert));
  }
}

}  // namespace

Training readTraining(const Section& section, const NcclJob& work, const std::vector<Host>& hosts,
                      Findings& findings) {
  Training job;
  for (const std::string_view name : {"model", "batch"}) section.get(name);
  job.model = readTransformer(section.section("model"));
  job.parallel = readParallelism(section.section("parallel"), job.model, rankCount(work), findings);
  job.sequence_parallel = section.section("parallel").get("sequence").text == "true";
  job.expert_imbalance = section.get("expert_imbalance").real;
  job.global_batch = section.section("batch").get("global").as<int>();
  job.micro_batch = section.section("batch").get("micro").as<int>();
  job.sequence = section.get("sequence").as<int>();
  job.fp8 = section.get("precision").text == "fp8";
  job.recompute = section.choice<Recompute>("recompute");
  job.overlap_tensor = section.section("overlap").get("tensor").text == "true";
  job.measured_step = section.ifGiven<Time>("measured_step");
  readSharding(section, job, findings);
  readSoftware(section, job);
  refuseImpossibleLayout(section, job, rankCount(work));
  for (const int host : work.hosts) {
    if (job.fp8 && hosts[host].gpu.compute.fp8_flops == 0)
      section.get("precision")
          .refuse(fmt::format("the {} of {} has no fp8", hosts[host].gpu.model, hosts[host].name));
  }
  if (job.parallel.tensor == 1) findings.inert(section.section("overlap").changed("tensor"), "tensor is 1");
  if (hosts[work.hosts.front()].gpu.compute.speed == 1) {
    findings.inert(
        section.given("measured_step"), "the GPUs' speed has not been fitted to it",
        "Run `fabsim calibrate SCENARIO --out PROFILE`, and name that file as the scenario's profile.");
  }
  return job;
}

}  // namespace fabsim::input

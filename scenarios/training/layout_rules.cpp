// The layouts that Megatron and PyTorch accept.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "scenarios/training/layout.hpp"

namespace fabsim::training {
namespace {

// One number must divide another.
struct Division {
  std::string_view key, divisor_name;
  std::int64_t divisor;
  std::int64_t whole;
  std::string_view whole_name;
};

// In an order in which each may rely on those before it.
std::optional<Division> brokenDivision(const Training& job, int gpus) {
  const Transformer& model = job.model;
  const auto [tensor, context, stages, chunks, expert, expert_tensor] = job.parallel;
  const std::int64_t copy = std::int64_t{tensor} * context * stages;
  const std::int64_t batch_of_round = std::max<std::int64_t>(gpus / copy, 1) * job.micro_batch;
  const bool has_dense = model.experts == 0 || model.dense_layers > 0 || model.expert_period > 1;
  for (const Division& rule : std::initializer_list<Division>{
           {"parallel", "tensor x context x pipeline", copy, gpus, "GPUs of the job"},
           {"parallel.tensor", "tensor", tensor, model.heads, "attention heads"},
           {"parallel.tensor", "tensor", tensor, model.kv_heads, "key and value heads"},
           {"parallel.tensor", "tensor", tensor, has_dense ? model.ffn : 0, "columns of the MLP"},
           {"parallel.tensor", "tensor", tensor, model.shared_ffn, "columns of the shared experts"},
           {"parallel.context", "twice context", context > 1 ? 2 * context : 1, job.sequence,
            "tokens of a sequence"},
           {"parallel.tensor", "tensor x context", job.sequence_parallel ? tensor * context : 1, job.sequence,
            "tokens of a sequence"},
           {"parallel.expert", "expert", expert, model.experts, "experts"},
           {"parallel.expert_tensor", "expert_tensor", expert_tensor, model.expert_ffn,
            "columns of an expert"},
           {"parallel.expert", "expert x expert_tensor", expert * expert_tensor, gpus / stages,
            "GPUs of a stage"},
           {"shard_group", "shard_group", job.shard_group.value_or(1), gpus / stages / tensor,
            "ranks that hold the same weights"},
           {"batch.global", "the micro batch x the data-parallel size", batch_of_round, job.global_batch,
            "sequences of the global batch"},
           {"parallel.virtual", "interleaving needs whole rounds, but pipeline", chunks > 1 ? stages : 1,
            job.global_batch / batch_of_round, "microbatches"}}) {
    if (rule.whole % rule.divisor != 0) return rule;
  }
  return std::nullopt;
}

std::vector<int> divisorsOf(int number) {
  std::vector<int> divisors;
  for (int i = 1; i <= number; ++i) {
    if (number % i == 0) divisors.push_back(i);
  }
  return divisors;
}

double factorsApart(int a, int b) { return std::abs(std::log(static_cast<double>(a) / b)); }

int nearestDivisor(int number, int wanted) {
  return std::ranges::min(divisorsOf(number), {}, [&](int each) { return factorsApart(each, wanted); });
}

double factorsApart(const Training& a, const Training& b) {
  double sum = factorsApart(a.global_batch, b.global_batch) +
               factorsApart(a.shard_group.value_or(1), b.shard_group.value_or(1));
  for (const auto size : {&Parallelism::tensor, &Parallelism::context, &Parallelism::pipeline,
                          &Parallelism::chunks, &Parallelism::expert})
    sum += factorsApart(a.parallel.*size, b.parallel.*size);
  return sum;
}

// Makes the rest suit the tensor, context and pipeline sizes.
void adaptToSizes(Training& job, int gpus) {
  Parallelism& parallel = job.parallel;
  const int stage_ranks = gpus / parallel.pipeline;
  parallel.chunks =
      parallel.pipeline == 1 ? 1 : std::min(parallel.chunks, job.model.layers / parallel.pipeline);
  parallel.expert = nearestDivisor(std::gcd(std::max(job.model.experts, 1), stage_ranks), parallel.expert);
  parallel.expert_tensor = usualExpertTensor(parallel, gpus);
  if (job.shard_group) job.shard_group = nearestDivisor(stage_ranks / parallel.tensor, *job.shard_group);
  const int round = job.micro_batch * (stage_ranks / parallel.tensor / parallel.context) *
                    (parallel.chunks > 1 ? parallel.pipeline : 1);
  job.global_batch = std::max((job.global_batch + round / 2) / round, 1) * round;
}

}  // namespace

std::optional<LayoutFault> faultOf(const Training& job, int gpus) {
  const Parallelism& parallel = job.parallel;
  if (parallel.expert > 1 && job.model.experts == 0)
    return LayoutFault{"parallel.expert", "the model has no experts"};
  if (parallel.chunks > 1 && parallel.pipeline == 1)
    return LayoutFault{"parallel.virtual", "interleaving needs two pipeline stages or more"};
  if (parallel.pipeline * parallel.chunks > job.model.layers) {
    return LayoutFault{"parallel.pipeline",
                       fmt::format("pipeline x virtual is {}, but the model has only {} layers",
                                   parallel.pipeline * parallel.chunks, job.model.layers)};
  }
  const std::optional<Division> rule = brokenDivision(job, gpus);
  if (!rule) return std::nullopt;
  return LayoutFault{std::string(rule->key),
                     fmt::format("{} is {}, which does not divide the {} {}", rule->divisor_name,
                                 rule->divisor, rule->whole, rule->whole_name)};
}

// Data parallelism alone is always possible.
Training nearestPossible(const Training& job, int gpus) {
  Training nearest = job;
  double least = std::numeric_limits<double>::infinity();
  for (const int tensor : divisorsOf(std::gcd(gpus, job.model.heads))) {
    for (const int context : divisorsOf(std::gcd(gpus / tensor, job.sequence))) {
      for (const int stages : divisorsOf(gpus / tensor / context)) {
        if (stages > job.model.layers) break;
        Training other = job;
        other.parallel.tensor = tensor;
        other.parallel.context = context;
        other.parallel.pipeline = stages;
        if (factorsApart(job, other) >= least) continue;
        adaptToSizes(other, gpus);
        if (factorsApart(job, other) >= least || brokenDivision(other, gpus)) continue;
        least = factorsApart(job, other);
        nearest = other;
      }
    }
  }
  return nearest;
}

int usualExpertTensor(const Parallelism& parallel, int gpus) {
  return gpus / parallel.pipeline % (parallel.tensor * parallel.expert) == 0 ? parallel.tensor : 1;
}

}  // namespace fabsim::training

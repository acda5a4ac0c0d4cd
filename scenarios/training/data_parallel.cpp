#include "scenarios/training/data_parallel.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace fabsim::training {
namespace {

std::int64_t sumOfWeights(const std::vector<std::int64_t>& weights) {
  return std::accumulate(weights.begin(), weights.end(), std::int64_t{0});
}

// Weights are gathered from their shards. Gradients are reduced to those, and then across the replicas.
class GroupCalls {
 public:
  GroupCalls(const Stage& stage, DataGroup group)
      : job_(stage.layout.job()),
        writer_(stage.writer),
        shards_(group.shards),
        within_(stage.communicator(TrafficKind::Data, group.shards, group.stride)),
        across_(stage.communicator(TrafficKind::Data, group.replicas, group.stride * group.shards)) {}

  int gather(std::int64_t elements) {
    return elements == 0 ? kAbsent : writer_.start(within_, callOf(Collective::AllGather, elements, shards_));
  }

  void reduce(std::int64_t elements) {
    StepCall scatter = callOf(Collective::ReduceScatter, elements, shards_, job_.gradients);
    StepCall sum = callOf(Collective::AllReduce, divideRoundingUp(elements, shards_), 1, job_.gradients);
    scatter.averages = sum.averages = job_.sharding == Sharding::Full && job_.framework == Framework::PyTorch;
    last_scatter_ = writer_.start(within_, scatter);
    last_ = writer_.start(across_, sum, last_scatter_);
  }

  void awaitScatter() { writer_.wait(std::exchange(last_scatter_, kAbsent)); }
  void awaitGradients() { writer_.wait(std::exchange(last_, kAbsent)); }

 private:
  const Training& job_;
  RoleWriter& writer_;
  int shards_, within_, across_;
  int last_scatter_ = kAbsent, last_ = kAbsent;
};

// DDP and the distributed optimizer: gradients are reduced once a step, in buckets.
class GradientBuckets final : public DataParallel {
 public:
  GradientBuckets(const Stage& stage, DataGroup group, WeightSort sort)
      : stage_(stage), job_(stage.layout.job()), calls_(stage, group) {
    for (int chunk = static_cast<int>(stage.chunks.size()) - 1; chunk >= 0; --chunk) fill(chunk, sort);
    to_gather_ = buckets_.size();
  }

  void beginStep() override {
    gathering_ = calls_.gather(buckets_.back().elements);
    while (!job_.overlap_data && to_gather_ > 0) useNextBucket();
  }

  void before(const Pass& pass, int part) override {
    while (pass.forward && to_gather_ > 0 && buckets_[to_gather_ - 1].startsAt(pass, part)) useNextBucket();
  }

  void afterBackward(const Pass& pass, int part) override {
    if (!job_.overlap_data || pass.microbatch + 1 < stage_.layout.microbatches()) return;
    while (reduced_ < buckets_.size() && buckets_[reduced_].startsAt(pass, part))
      calls_.reduce(buckets_[reduced_++].elements);
  }

  void finishGradients() override {
    while (reduced_ < buckets_.size()) calls_.reduce(buckets_[reduced_++].elements);
    calls_.awaitGradients();
  }

 private:
  struct Bucket {
    std::int64_t elements = 0;
    int chunk = 0, first_part = 0;

    bool startsAt(const Pass& pass, int part) const { return pass.chunk == chunk && part == first_part; }
  };

  // The elements at which the last bucket closes.
  std::int64_t limit(int chunk) const {
    const bool pytorch = job_.framework == Framework::PyTorch;
    // Megatron's other chunks have the rest of the pipeline's work to hide behind.
    if (!pytorch && (!job_.overlap_data || stage_.index > 0 || chunk > 0))
      return std::numeric_limits<std::int64_t>::max();
    if (job_.bucket) return job_.bucket->count() / job_.gradientBytes();
    if (pytorch) return mebibytes(buckets_.size() == 1 ? 1 : 25).count() / job_.gradientBytes();
    const int ranks = stage_.layout.stageRanks() / job_.parallel.tensor;
    return std::int64_t{1'000'000} * std::max(40, ranks);
  }

  void fill(int chunk, WeightSort sort) {
    bool open = false;
    for (int part = static_cast<int>(stage_.chunks[chunk].size()) - 1; part >= 0; --part) {
      const std::vector<std::int64_t> weights = stage_.layout.weightsOf(stage_.chunks[chunk][part]).*sort;
      for (std::size_t left = weights.size(); left > 0; --left) {
        if (!open) buckets_.emplace_back();
        buckets_.back() = {buckets_.back().elements + weights[left - 1], chunk, part};
        open = buckets_.back().elements < limit(chunk);
      }
    }
  }

  // The one after it is gathered meanwhile.
  void useNextBucket() {
    stage_.writer.wait(gathering_);
    if (--to_gather_ > 0) gathering_ = calls_.gather(buckets_[to_gather_ - 1].elements);
  }

  const Stage& stage_;
  const Training& job_;
  GroupCalls calls_;
  std::vector<Bucket> buckets_;  // in backward's order
  std::size_t to_gather_ = 0, reduced_ = 0;
  int gathering_ = kAbsent;
};

// FSDP: each layer is a unit that is gathered for its passes. The rest of a chunk is one more, which stays
// gathered from forward to backward.
class ShardedUnits final : public DataParallel {
 public:
  ShardedUnits(const Stage& stage, DataGroup group, WeightSort sort)
      : stage_(stage), job_(stage.layout.job()), calls_(stage, group), sharded_(group.shards > 1) {
    for (const Chunk& chunk : stage.chunks) {
      std::vector<std::int64_t>& units = units_.emplace_back();
      for (const Part part : chunk) units.push_back(sumOfWeights(stage.layout.weightsOf(part).*sort));
      if (chunk.front() == Part::Embedding && chunk.back() == Part::Output)
        units.front() += std::exchange(units.back(), 0);
    }
  }

  void before(const Pass& pass, int part) override {
    const std::int64_t elements = gathered(pass, part);
    if (elements > 0) {
      stage_.writer.wait(prefetched_ != kAbsent ? prefetched_ : calls_.gather(elements));
      stage_.writer.compute(stage_.roofline.moving(2 * 2 * static_cast<double>(elements)));  // copies it out
    }
    prefetched_ = job_.overlap_data ? calls_.gather(gathered(pass, part + (pass.forward ? 1 : -1))) : kAbsent;
  }

  void afterBackward(const Pass& pass, int part) override {
    const std::int64_t elements = units_[pass.chunk][part];
    if (elements == 0 || (isPipelined() && pass.microbatch + 1 < stage_.layout.microbatches())) return;
    // The gradients are copied into a buffer, of which there is one at a time.
    calls_.awaitScatter();
    stage_.writer.compute(stage_.roofline.moving((2 + job_.gradientBytes()) * static_cast<double>(elements)));
    calls_.reduce(elements);
    if (!job_.overlap_data || (part == 0 && !isPipelined())) calls_.awaitGradients();
  }

  void finishGradients() override { calls_.awaitGradients(); }

 private:
  // PyTorch's pipeline schedules reduce gradients once a step, and keep what is not resharded all along.
  bool isPipelined() const { return job_.parallel.pipeline > 1; }

  std::int64_t gathered(const Pass& pass, int part) const {
    if (!sharded_ || part < 0 || part == std::ssize(units_[pass.chunk])) return 0;
    const bool freed = job_.reshard && isLayer(stage_.chunks[pass.chunk][part]);
    return freed || (pass.forward && (pass.microbatch == 0 || !isPipelined())) ? units_[pass.chunk][part] : 0;
  }

  const Stage& stage_;
  const Training& job_;
  GroupCalls calls_;
  bool sharded_;
  std::vector<std::vector<std::int64_t>> units_;  // by chunk and part
  int prefetched_ = kAbsent;
};

}  // namespace

std::int64_t weightCount(const Layout& layout, const std::vector<Chunk>& chunks, WeightSort sort) {
  std::int64_t count = 0;
  for (const Chunk& chunk : chunks) {
    for (const Part part : chunk) count += sumOfWeights(layout.weightsOf(part).*sort);
  }
  return count;
}

std::vector<std::unique_ptr<DataParallel>> dataParallelOf(const Stage& stage) {
  std::vector<std::unique_ptr<DataParallel>> all;
  for (const auto& [sort, group] : {std::pair(&PartWeights::dense, stage.layout.denseGroup()),
                                    std::pair(&PartWeights::expert, stage.layout.expertGroup())}) {
    if (group.shards * group.replicas == 1 || weightCount(stage.layout, stage.chunks, sort) == 0) continue;
    if (stage.layout.job().sharding == Sharding::Full) {
      all.push_back(std::make_unique<ShardedUnits>(stage, group, sort));
    } else {
      all.push_back(std::make_unique<GradientBuckets>(stage, group, sort));
    }
  }
  return all;
}

}  // namespace fabsim::training

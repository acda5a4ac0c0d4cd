#include "models/shortcuts/partial_call.hpp"

#include <boost/container_hash/hash.hpp>

namespace fabsim {
namespace {

using Unit = Extent::Unit;
constexpr Extent kNoRepeats{.kept = 1, .whole = 1};

// Sends and receives repeat their one step.
std::int64_t stepsALoop(const nccl::Program& program) {
  return std::max(program.turns, 1) * program.steps_a_turn;
}

Extent repeatsOf(const nccl::Operation& operation, int gpus_a_node) {
  const bool peers = operation.algorithm() == nccl::Algorithm::Peers;
  if (operation.workers().empty() || (operation.program()->turns == 0 && !peers)) return kNoRepeats;
  const nccl::Program& program = *operation.program();
  std::int64_t steps = 0, window = nccl::kSlots;
  for (const nccl::Worker& worker : operation.workers()) {
    steps = std::max(steps, worker.steps);
    window = std::min<std::int64_t>(window, worker.window);
  }
  const Extent loops{peers ? Unit::Chunks : Unit::Loops, divideRoundingUp(window, stepsALoop(program)),
                     steps / stepsALoop(program)};
  // Every chunk of a ring must cross the network equally often.
  const Extent hops{Unit::Hops, gpus_a_node * divideRoundingUp(nccl::kSlots, gpus_a_node), program.turns - 1};
  return hops.whole * loops.kept > loops.whole * hops.kept ? hops : loops;
}

// Of any job's flows. One if something happens by a clock that cannot be scaled with them.
std::int64_t chunksOfSmallest(const Scenario& scenario) {
  constexpr Bytes kChunk = mebibytes(1);
  std::int64_t chunks = hasTimedFaults(scenario) ? 1 : std::numeric_limits<std::int64_t>::max();
  for (const Job& job : scenario.jobs) {
    if (const auto* flows = std::get_if<FlowsJob>(&job.work)) {
      for (const Flow& flow : flows->flows) chunks = std::min(chunks, flow.size / kChunk);
    } else if (startOf(job) > Time() || std::holds_alternative<StepJob>(job.work)) {
      return 1;
    }
  }
  return std::max<std::int64_t>(chunks, 1);
}

class PartialProgram final : public nccl::Program {
 public:
  PartialProgram(std::shared_ptr<const Program> whole, CallPart part)
      : whole_(std::move(whole)), part_(std::move(part)) {
    largest_message = whole_->largest_message;
    const bool by_hops = part_.extent && part_.extent->unit == Unit::Hops;
    turns = by_hops ? static_cast<int>(part_.extent->kept) + 1 : whole_->turns;
    steps_a_turn = whole_->steps_a_turn;
    later = whole_->later;
    workers = std::move(part_.workers);
    if (workers.empty()) addKept(whole_->workers, workers);
  }

  nccl::Step step(const nccl::Worker& worker, std::int64_t index) const override {
    nccl::Step step = part_.extent && turns > 0 ? keptStep(worker, index) : whole_->step(worker, index);
    step.payload = part_.payload.value_or(step.payload);
    return step;
  }

  std::int64_t messageCount(const nccl::Worker& worker, std::size_t connection) const override {
    if (!part_.extent || turns == 0) return whole_->messageCount(worker, connection);
    if (turns > 1) return worker.steps / turns * (turns - 1);
    return whole_->messageCount(originalOf(worker), connection) * worker.steps / originalOf(worker).steps;
  }

  void addLaterBatch(int rank, int channel, int batch, std::vector<nccl::Worker>& list) const override {
    std::vector<nccl::Worker> all;
    whole_->addLaterBatch(rank, channel, batch, all);
    addKept(all, list);
  }
  std::optional<nccl::Worker> laterWorkerOn(int connection, bool sends) const override {
    const std::optional<nccl::Worker> worker = whole_->laterWorkerOn(connection, sends);
    return worker && part_.keeps(*worker) ? std::optional(shortened(*worker)) : std::nullopt;
  }

 private:
  void addKept(const std::vector<nccl::Worker>& all, std::vector<nccl::Worker>& list) const {
    for (const nccl::Worker& worker : all) {
      if (part_.keeps(worker)) list.push_back(shortened(worker));
    }
  }

  // A send or a receive only gets smaller. A rank's copy to itself is one step.
  nccl::Worker shortened(nccl::Worker worker) const {
    if (!part_.extent) return worker;
    const auto [unit, kept, whole] = *part_.extent;
    const std::int64_t loops = worker.steps / stepsALoop(*whole_);
    const std::int64_t left = unit == Unit::Hops ? loops : divideRoundingUp(loops * kept, whole);
    const bool copies = worker.inputs.empty() && worker.outputs.empty();
    worker.size = copies ? worker.size * kept / whole : worker.size - worker.chunk * (loops - left);
    worker.steps = stepsALoop(*this) * left;
    return worker;
  }

  // A part with an extent has all the workers, in their order.
  const nccl::Worker& originalOf(const nccl::Worker& worker) const {
    return whole_->workers[&worker - workers.data()];
  }

  nccl::Step keptStep(const nccl::Worker& worker, std::int64_t index) const {
    const nccl::Worker& original = originalOf(worker);
    const std::int64_t each = stepsALoop(*this), loops_left = (worker.steps - 1 - index) / each + 1;
    nccl::Step step =
        whole_->step(original, original.steps - loops_left * stepsALoop(*whole_) + index % each);
    if (turns > 1 && index % each >= each - steps_a_turn) step.sends = false;
    return step;
  }

  std::shared_ptr<const Program> whole_;
  CallPart part_;
};

}  // namespace

CollectiveCall partOf(CollectiveCall call, const CallPart& part) {
  for (nccl::Operation& operation : call)
    operation = operation.withProgram(std::make_shared<PartialProgram>(operation.program(), part));
  return call;
}

Extent repeatsOf(const CollectiveCall& call, int gpus_a_node) {
  const Extent first = repeatsOf(call.front(), gpus_a_node);
  const auto alike = [&](const nccl::Operation& other) { return repeatsOf(other, gpus_a_node) == first; };
  return std::all_of(call.begin() + 1, call.end(), alike) ? first : kNoRepeats;
}

Extent repeatsOf(const CollectiveCall& call, const Cluster& cluster) {
  if (call.empty()) return {Unit::Chunks, 1, chunksOfSmallest(cluster.scenario())};
  const auto& job = std::get<CollectiveJob>(cluster.scenario().jobs.front().work);
  const nccl::Agreement& nodes = cluster.communicator(0).groups.front().agreement;
  // Inside one rack all hops are alike.
  Extent extent = repeatsOf(call, !nodes.spans_hosts ? job.gpus : nodes.hosts > 1 ? nodes.gpus : 1);
  if (job.shares.even()) return extent;
  const auto ranks = static_cast<int>(groupsOf(job).front().size());
  double least = std::numeric_limits<double>::infinity(), most = 0;
  for (int from = 0; from < ranks; ++from) {
    for (int to = 0; to < ranks; ++to) {
      const double share = from == to ? 0 : job.shares.of(from, to);
      if (share > 0) least = std::min(least, share);
      most = std::max(most, share);
    }
  }
  extent.kept *= std::llround(std::clamp(most / least, 1.0, static_cast<double>(extent.whole)));
  return extent;
}

std::size_t signatureOf(const CollectiveCall& call) {
  std::size_t hash = 0;
  for (const nccl::Operation& operation : call) {
    const int turns = operation.program() ? operation.program()->turns : 0;
    boost::hash_combine(
        hash, std::tuple(operation.algorithm(), operation.protocol(), operation.keepsOrder(), turns));
    for (const nccl::Worker& worker : operation.workers()) {
      boost::hash_combine(hash, std::tuple(worker.rank, worker.channel, worker.steps,
                                           operation.step(worker, 0).payload.count(),
                                           operation.step(worker, worker.steps - 1).payload.count()));
    }
  }
  return hash;
}

}  // namespace fabsim

#include "models/nccl/operation.hpp"

#include <algorithm>

namespace fabsim::nccl {
namespace {

constexpr Bytes kAlignment(16);

// A broadcast leaves out the ring's hop into the root, rank 0, and a reduce the hop out of it.
void addRingWorkers(const Communicator& communicator, int channel, std::vector<Worker>& workers) {
  const std::vector<int>& ring = communicator.rings[channel];
  const int last = communicator.ranks - 1;
  const auto carriesData = [&](int hop) {
    if (communicator.collective == Collective::Broadcast) return hop != last;
    return communicator.collective != Collective::Reduce || hop != 0;
  };
  for (int position = 0; position <= last; ++position) {
    Worker worker{communicator.connections[ring[position]].from, channel, {}, {}, position};
    const int hop_in = position == 0 ? last : position - 1;
    if (carriesData(hop_in)) worker.inputs.push_back(ring[hop_in]);
    if (carriesData(position)) worker.outputs.push_back(ring[position]);
    workers.push_back(worker);
  }
}

void addTreeWorkers(const Communicator& communicator, int channel, std::vector<Worker>& workers) {
  std::vector<Worker> up(communicator.ranks);
  std::vector<Worker> down(communicator.ranks);
  for (const TreeEdge& edge : communicator.trees[channel]) {
    const int child = communicator.connections[edge.up].from;
    const int parent = communicator.connections[edge.up].to;
    up[child].outputs.push_back(edge.up);
    up[parent].inputs.push_back(edge.up);
    down[parent].outputs.push_back(edge.down);
    down[child].inputs.push_back(edge.down);
  }
  for (int rank = 0; rank < communicator.ranks; ++rank) {
    const bool root = up[rank].outputs.empty();
    workers.push_back({rank, channel, up[rank].inputs, root ? down[rank].outputs : up[rank].outputs});
    if (!root) workers.push_back({rank, channel, down[rank].inputs, down[rank].outputs});
  }
}

}  // namespace

Operation::Operation(const Communicator& communicator, Bytes size) {
  const int ranks = communicator.ranks;
  if (hasBlocks(communicator.collective)) {
    const Bytes block = kAlignment * (size / ranks / kAlignment);
    count_ = block / kFloat;
    size_ = block * ranks;
    bus_factor_ = (ranks - 1.0) / ranks;
  } else {
    count_ = size / kFloat;
    size_ = kFloat * count_;
    if (communicator.collective == Collective::AllReduce) bus_factor_ = 2 * (ranks - 1.0) / ranks;
  }
  choice_ = communicator.tuner.choose(size_);
  slicing_ = slicingOf(communicator, choice_);
  if (count_ == 0 || ranks == 1) return;

  planLoops(communicator);
  const auto addWorkers = algorithm() == Algorithm::Ring ? addRingWorkers : addTreeWorkers;
  for (int channel = 0; channel < channelsUsed(); ++channel) addWorkers(communicator, channel, workers_);
}

void Operation::planLoops(const Communicator& communicator) {
  if (hasBlocks(communicator.collective)) turns_ = communicator.ranks;
  if (communicator.collective == Collective::AllReduce && algorithm() == Algorithm::Ring) {
    turns_ = 2 * communicator.ranks - 1;
    chunks_ = communicator.ranks;
  }
  for (const Bytes size : splitOverChannels(communicator, choice_, size_)) {
    const Bytes chunk = chunkSize(communicator, choice_, size);
    const std::int64_t loops = divideRoundingUp(size, chunk * chunks_);
    const Bytes in_last_loop = size - chunk * chunks_ * (loops - 1);
    shares_.push_back(
        {size, chunk, kAlignment * divideRoundingUp(in_last_loop, kAlignment * chunks_), loops});
  }
}

std::int64_t Operation::stepCount(const Worker& worker) const {
  return shares_[worker.channel].loops * turns_ * (slicing_ ? 2 : 1);
}

std::int64_t Operation::messagesPerConnection(const Worker& worker) const {
  return shares_[worker.channel].loops * std::max(turns_ - 1, 1) * (slicing_ ? 2 : 1);
}

std::int64_t Operation::receiveCount(const Worker& worker) const {
  return worker.inputs.empty() ? 0 : messagesPerConnection(worker);
}

std::int64_t Operation::sendCount(const Worker& worker) const {
  return worker.outputs.empty() ? 0 : messagesPerConnection(worker);
}

Step Operation::step(const Worker& worker, std::int64_t index) const {
  const Share& share = shares_[worker.channel];
  const std::int64_t turns_taken = slicing_ ? index / 2 : index;
  const std::int64_t loop = turns_taken / turns_;
  const auto turn = static_cast<int>(turns_taken % turns_);

  Bytes payload = share.chunk;
  if (loop == share.loops - 1) {
    // Each turn handles the chunk before the last turn's. Those at the end of the data are short or empty.
    const int chunk = chunks_ == 1 ? 0 : (worker.position + 2 * chunks_ - 1 - turn) % chunks_;
    const Bytes left = share.size - share.chunk * chunks_ * loop - share.last_chunk * chunk;
    payload = std::clamp(left, Bytes(0), share.last_chunk);
  }
  if (slicing_) {
    const Bytes first = slicing_->firstOf(payload);
    payload = index % 2 == 0 ? first : payload - first;
  }
  // Where data circles, a loop opens with a turn that only sends and closes with one that only receives.
  if (turns_ > 1) return {payload, turn > 0, turn < turns_ - 1};
  return {payload, !worker.inputs.empty(), !worker.outputs.empty()};
}

}  // namespace fabsim::nccl

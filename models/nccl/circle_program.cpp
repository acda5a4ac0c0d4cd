#include "models/nccl/chunking.hpp"

namespace fabsim::nccl {
namespace {

// A loop opens with a turn that only sends and closes with one that only receives. Each turn handles the
// chunk, or the rank's block, before the last turn's.
class CircleProgram final : public Program {
 public:
  explicit CircleProgram(const Request& request)
      : collective_(request.call.collective),
        ranks_(request.communicator.ranks),
        turns_(collective_ == Collective::AllReduce ? 2 * ranks_ - 1 : ranks_),
        block_(request.size / ranks_),
        slicing_(slicingOf(request)),
        shares_(shareOut(request, ranks_)) {
    const Communicator& communicator = request.communicator;
    turns = turns_;
    steps_a_turn = slices();
    for (int channel = 0; channel < std::ssize(shares_); ++channel) {
      const std::vector<int>& ring = request.group.rings[channel];
      for (int position = 0; position < ranks_; ++position) {
        const int rank = communicator.connections[ring[position]].from;
        places_.push_back(communicator.place_in_group[rank]);
        workers.push_back({rank,
                           channel,
                           {ring[(position + ranks_ - 1) % ranks_]},
                           {ring[position]},
                           position,
                           shares_[channel].loops * turns_ * slices(),
                           request.choice.protocol,
                           kSlots / slices()});
      }
      const Bytes chunk = shares_[channel].largestChunk();
      largest_message = std::max(largest_message, slicing_ ? slicing_->firstOf(chunk) : chunk);
    }
  }

  Step step(const Worker& worker, std::int64_t index) const override {
    const std::int64_t turns_taken = index / slices();
    const auto turn = static_cast<int>(turns_taken % turns_);
    const bool gathers = collective_ == Collective::AllGather;
    const int position = (worker.position + 2 * ranks_ - (gathers ? 0 : 1) - turn) % ranks_;
    Step step = shares_[worker.channel].part(turns_taken / turns_,
                                             collective_ == Collective::AllReduce ? position : 0);
    if (collective_ != Collective::AllReduce)
      step.offset += block_ * places_[worker.channel * ranks_ + position];
    if (slicing_) {
      const Bytes first = slicing_->firstOf(step.payload);
      step.payload = index % 2 == 0 ? first : step.payload - first;
      step.offset += index % 2 == 0 ? Bytes() : first;
    }
    step.receives = turn > 0;
    step.sends = turn < turns_ - 1;
    step.loads = gathers ? turn == 0 : turn < ranks_;
    step.stores = gathers || turn >= ranks_ - 1;
    return step;
  }

  std::int64_t messageCount(const Worker& worker, std::size_t /*connection*/) const override {
    return worker.steps / turns_ * (turns_ - 1);
  }

 private:
  int slices() const { return slicing_ ? 2 : 1; }

  Collective collective_;
  int ranks_, turns_;
  Bytes block_;
  std::optional<Slicing> slicing_;
  std::vector<Share> shares_;
  std::vector<int> places_;  // in the group, by channel and position
};

}  // namespace

std::unique_ptr<Program> circleProgram(const Request& request) {
  return std::make_unique<CircleProgram>(request);
}

}  // namespace fabsim::nccl

#include <bit>

#include "models/nccl/chunking.hpp"

namespace fabsim::nccl {
namespace {

// Every rank's block travels a binomial tree. The block of the rank s places further on crosses, at this
// rank, the distance that is the lowest set bit of s. Blocks whose s differ only in their high bits go
// together.
class PatProgram final : public Program {
 public:
  explicit PatProgram(const Request& request)
      : gathers_(request.call.collective == Collective::AllGather),
        ranks_(request.communicator.ranks),
        span_(static_cast<int>(std::bit_ceil(static_cast<unsigned>(ranks_)))),
        size_(request.size),
        shares_(shareOut(request, 1)) {
    const int distances = std::countr_zero(static_cast<unsigned>(span_));
    for (int channel = 0; channel < std::ssize(shares_); ++channel) {
      planLoop(shares_[channel], request.communicator.environment.simple_buffer / kSlots);
      const std::vector<int>& outputs = request.call.pat[channel];
      for (int rank = 0; rank < ranks_; ++rank) {
        Worker& worker = workers.emplace_back(Worker{request.group.ranks[rank],
                                                     channel,
                                                     {},
                                                     {},
                                                     rank,
                                                     shares_[channel].loops * std::ssize(loops_.back())});
        for (int bit = 0; bit < distances; ++bit) {
          const int sender = (rank + ranks_ + (gathers_ ? 1 : -1) * (1 << bit)) % ranks_;
          worker.inputs.push_back(outputs[sender * distances + bit]);
          worker.outputs.push_back(outputs[rank * distances + bit]);
        }
      }
    }
    steps_a_turn = static_cast<int>(loops_.front().size());
    turns = std::all_of(loops_.begin(), loops_.end(),
                        [&](const auto& loop) { return std::ssize(loop) == steps_a_turn; })
                ? 1
                : 0;
  }

  Step step(const Worker& worker, std::int64_t index) const override {
    const std::vector<Message>& loop = loops_[worker.channel];
    const Message& message = loop[index % loop.size()];
    const Bytes block = size_ / ranks_;
    Step step = shares_[worker.channel].part(index / std::ssize(loop), 0);
    step.only = std::countr_zero(static_cast<unsigned>(message.first));
    const int nearer = message.sends == gathers_ ? 1 << step.only : 0;
    step.offset += block * ((worker.position + message.first - nearer) % ranks_);
    step.piece = step.payload;
    step.stride = block * message.stride;
    step.payload = step.piece * message.blocks;
    step.sends = message.sends;
    step.receives = step.stores = !message.sends;
    step.loads = message.sends || !gathers_;
    // NCCL receives and passes on in one step, except at the ends of a block's way.
    step.fused = !message.sends && step.only > 0;
    return step;
  }

  std::int64_t messageCount(const Worker& worker, std::size_t connection) const override {
    const std::vector<Message>& loop = loops_[worker.channel];
    return shares_[worker.channel].loops *
           std::count_if(loop.begin(), loop.end(), [&](const Message& message) {
             return message.sends &&
                    std::countr_zero(static_cast<unsigned>(message.first)) == static_cast<int>(connection);
           });
  }

 private:
  // Of the blocks s = first, first + stride and so on.
  struct Message {
    int first = 0, stride = 0, blocks = 0;
    bool sends = false;
  };

  // Far before near, and each branch to its end before the next.
  static void visit(int from, int distance, std::vector<int>& order) {
    for (; distance > 0; distance /= 2) {
      order.push_back(from + distance);
      visit(from + distance, distance / 2, order);
    }
  }

  void planLoop(const Share& share, Bytes slot) {
    int in_a_message = 1;
    while (slot / (share.size * in_a_message) >= 2 && in_a_message < ranks_ / 2) in_a_message *= 2;
    int together = in_a_message;
    for (int slots = kSlots; slots > 1 && together < ranks_ / 2; slots /= 2) together *= 2;
    largest_message = std::max(largest_message, share.largestChunk() * in_a_message);

    // Long distances have few blocks and go whole. The rest go in sets that fill a connection's buffer.
    const int stride = span_ / together;
    std::vector<std::pair<int, int>> sets;
    for (int distance = span_ / 2; distance >= stride; distance /= 2)
      sets.emplace_back(distance, 2 * distance);
    std::vector<int> order;
    visit(0, stride / 2, order);
    if (!gathers_) std::sort(order.begin(), order.end());
    for (const int first : order) sets.emplace_back(first, stride);
    if (!gathers_) std::reverse(sets.begin(), sets.end());

    std::vector<Message>& loop = loops_.emplace_back();
    for (const auto& [start, apart] : sets) {
      for (const bool sends : {true, false}) {
        for (int first = start; first < ranks_; first += apart * in_a_message)
          loop.push_back({first, apart, std::min(in_a_message, (ranks_ - first + apart - 1) / apart), sends});
      }
    }
  }

  bool gathers_;
  int ranks_, span_;
  Bytes size_;
  std::vector<Share> shares_;
  std::vector<std::vector<Message>> loops_;  // by channel; all ranks do the same
};

}  // namespace

std::unique_ptr<Program> patProgram(const Request& request) { return std::make_unique<PatProgram>(request); }

}  // namespace fabsim::nccl

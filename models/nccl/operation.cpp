#include "models/nccl/operation.hpp"

#include <algorithm>
#include <stdexcept>

namespace fabsim::nccl {
namespace {

std::unique_ptr<Program> programFor(const Request& request) {
  const Algorithm algorithm = request.choice.algorithm;
  if (algorithm == Algorithm::Peers) return peerProgram(request);
  if (algorithm == Algorithm::Pat) return patProgram(request);
  const bool circles = algorithm == Algorithm::Ring && !hasRoot(request.call.collective);
  return circles ? circleProgram(request) : pipelineProgram(request);
}

}  // namespace

void Workers::Iterator::nextBatch() {
  index_ = 0;
  for (computed_.clear(); computed_.empty();) {
    if (block_ < program_->later.size() && batch_ == program_->later[block_].last) {
      ++block_;
      batch_ = 0;
    }
    if (block_ == program_->later.size()) {
      program_ = nullptr;
      return;
    }
    program_->addLaterBatch(program_->later[block_].rank, program_->later[block_].channel, ++batch_,
                            computed_);
  }
}

Operation::Operation(const Communicator& communicator, const CallKind& kind, Bytes size, std::size_t group)
    : call_(callOf(kind.collective, kind.type, size, communicator.ranks)),
      gpus_of_node_(communicator.groups[group].agreement.gpus),
      networked_(communicator.groups[group].agreement.hosts > 1) {
  const std::vector<CallPlan>& calls = communicator.groups[group].calls;
  const auto plan = std::find(calls.begin(), calls.end(), kind);
  if (plan == calls.end()) throw std::logic_error("the communicator was not made for this kind of call");
  choice_ = isPointToPoint(kind.collective) ? Choice{Algorithm::Peers} : plan->tuner.choose(call_.size);
  if (call_.count == 0 || communicator.ranks == 1) return;
  program_ = programFor({communicator, communicator.groups[group], *plan, choice_, call_.size});
  std::set<int> channels;
  bool only_ll = program_->later.empty();
  for (const Worker& worker : program_->workers) {
    channels.insert(worker.channel);
    only_ll =
        only_ll && (worker.protocol == Protocol::LL || (worker.inputs.empty() && worker.outputs.empty()));
  }
  channels_ = static_cast<int>(channels.size());
  if (only_ll) choice_.protocol = Protocol::LL;
  const Environment& environment = communicator.environment;
  keeps_order_ = environment.orders_notifications &&
                 wireBytes(protocol(), program_->largest_message) <= environment.adaptive_threshold;
}

}  // namespace fabsim::nccl

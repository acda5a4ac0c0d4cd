#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "models/nccl/sparse_ring.hpp"
#include "scenarios/nccl_tests.hpp"

namespace fabsim::nccl {

// One call on one of a job's groups.
class Operation {
 public:
  // `size` is what nccl-tests is asked for. The communicator was made for this kind of call, and must outlive
  // the operation.
  Operation(const Communicator& communicator, const CallKind& kind, Bytes size, std::size_t group = 0);

  // Of the communicator's first kind: nccl-tests has no other.
  Operation(const Communicator& communicator, Bytes size, std::size_t group = 0)
      : Operation(communicator, communicator.groups[group].calls.front(), size, group) {}

  Algorithm algorithm() const { return choice_.algorithm; }
  Protocol protocol() const { return choice_.protocol; }  // of sends and receives: LL if all use it
  int channelsUsed() const { return channels_; }
  Bytes size() const { return call_.size; }              // nccl-tests' `size` column, after its rounding
  std::int64_t count() const { return call_.count; }     // nccl-tests' `count` column
  double busFactor() const { return call_.bus_factor; }  // busbw / algbw

  bool networked() const { return networked_; }  // its group has several nodes
  int gpusOfNode() const { return gpus_of_node_; }

  // On InfiniBand and Spectrum-X a message that goes as one write with its notification may not be reordered.
  bool keepsOrder() const { return keeps_order_; }

  // Empty when NCCL has nothing to send: no elements, or one rank.
  Workers workers() const { return Workers(program_.get()); }
  Step step(const Worker& worker, std::int64_t index) const { return program_->step(worker, index); }

  // On the worker's input or output of this index.
  std::int64_t messageCount(const Worker& worker, std::size_t connection) const {
    return program_->messageCount(worker, connection);
  }

  std::optional<SparseRing> sparseRing() const { return program_ ? sparseRingOf(*program_) : std::nullopt; }

  const std::shared_ptr<const Program>& program() const { return program_; }
  Operation withProgram(std::shared_ptr<const Program> program) const {
    Operation changed = *this;
    changed.program_ = std::move(program);
    return changed;
  }

 private:
  Call call_;
  Choice choice_;
  int channels_ = 0;
  int gpus_of_node_ = 0;
  bool networked_ = false;
  bool keeps_order_ = false;
  std::shared_ptr<const Program> program_;
};

}  // namespace fabsim::nccl

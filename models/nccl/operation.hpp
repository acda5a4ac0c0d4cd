#pragma once

#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <optional>
#include <vector>

#include "models/nccl/algorithm.hpp"
#include "models/nccl/chunking.hpp"
#include "models/nccl/communicator.hpp"

namespace fabsim::nccl {

// Threads of one rank and channel that take their steps in order. A ring has one for each rank and channel;
// a tree has one that reduces upwards and one that broadcasts downwards, except at the root.
struct Worker {
  int rank = 0;
  int channel = 0;
  boost::container::static_vector<int, 3> inputs, outputs;  // indices into Communicator::connections
  int position = 0;                                         // on a ring, counted from rank 0
};

// Takes one message from every input if it `receives`, then puts one on every output if it `sends`.
struct Step {
  Bytes payload;
  bool receives = false;
  bool sends = false;
};

// One collective call. Steps are computed on demand: a large ring has billions.
class Operation {
 public:
  // `size` is what nccl-tests is asked for. The communicator must outlive the operation.
  Operation(const Communicator& communicator, Bytes size);

  Algorithm algorithm() const { return choice_.algorithm; }
  Protocol protocol() const { return choice_.protocol; }
  int channelsUsed() const { return static_cast<int>(shares_.size()); }
  Bytes size() const { return size_; }              // nccl-tests' `size` column, after its rounding
  std::int64_t count() const { return count_; }     // nccl-tests' `count` column
  double busFactor() const { return bus_factor_; }  // busbw / algbw
  int window() const { return slicing_ ? kSlots / 2 : kSlots; }  // messages that fit in a connection's buffer

  // Empty when NCCL has nothing to send: no elements, or one rank.
  const std::vector<Worker>& workers() const { return workers_; }
  std::int64_t stepCount(const Worker& worker) const;
  std::int64_t receiveCount(const Worker& worker) const;  // its steps that receive
  std::int64_t sendCount(const Worker& worker) const;     // its steps that send
  Step step(const Worker& worker, std::int64_t index) const;

 private:
  // One channel's part of the data, which its workers go through in loops.
  struct Share {
    Bytes size;
    Bytes chunk;
    Bytes last_chunk;  // in the last loop
    std::int64_t loops = 0;
  };

  void planLoops(const Communicator& communicator);
  std::int64_t messagesPerConnection(const Worker& worker) const;

  Bytes size_;
  std::int64_t count_ = 0;
  double bus_factor_ = 1;
  Choice choice_;
  int turns_ = 1;                   // chunks that a worker handles in a loop
  int chunks_ = 1;                  // different ones among them
  std::optional<Slicing> slicing_;  // absent when a chunk is one message
  std::vector<Share> shares_;
  std::vector<Worker> workers_;
};

}  // namespace fabsim::nccl

#pragma once

#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <string_view>
#include <vector>

#include "models/nccl/communicator.hpp"

namespace fabsim::nccl {

enum class Algorithm { Tree, Ring };
enum class Protocol { LL, LL128, Simple };

// In lower case: "ring", "ll128".
std::string_view nameOf(Algorithm algorithm);
std::string_view nameOf(Protocol protocol);

// What a message of `payload` bytes occupies on a connection, flags included.
Bytes wireBytes(Protocol protocol, Bytes payload);

// Threads of one rank and channel that take their steps in order. A ring has one for each rank and channel;
// a tree has one that reduces upwards and one that broadcasts downwards, except at the root.
struct Worker {
  int rank = 0;
  int channel = 0;
  boost::container::static_vector<int, 3> inputs, outputs;  // indices into Communicator::connections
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

  Algorithm algorithm() const;
  Protocol protocol() const;
  int channelsUsed() const;
  Bytes size() const;          // nccl-tests' `size` column, after its rounding
  std::int64_t count() const;  // nccl-tests' `count` column
  double busFactor() const;    // busbw / algbw
  int window() const;          // messages that fit in a connection's buffer

  // Empty when NCCL has nothing to send: no elements, or one rank.
  const std::vector<Worker>& workers() const;
  std::int64_t stepCount(const Worker& worker) const;
  std::int64_t receiveCount(const Worker& worker) const;  // its steps that receive
  Step step(const Worker& worker, std::int64_t index) const;
};

}  // namespace fabsim::nccl

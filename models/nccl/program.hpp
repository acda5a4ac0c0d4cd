#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <memory>
#include <vector>

#include "models/nccl/communicator.hpp"

namespace fabsim::nccl {

inline constexpr int kSlots = 8;  // of every connection's buffer

// Threads of one rank and channel that take their steps in order.
struct Worker {
  using Connections = boost::container::small_vector<int, 3>;  // indices into Communicator::connections

  int rank = 0;
  int channel = 0;
  Connections inputs{}, outputs{};
  int position = 0;  // its program's own note of which part of the work it has
  std::int64_t steps = 0;
  Protocol protocol = Protocol::Simple;
  int window = kSlots;  // messages that fit in a connection's buffer

  int batch = 0;       // sends and receives run in batches, one after another
  double threads = 1;  // its share of the thread block
};

// Takes one message from each input if it `receives`, adds the rank's own data if it `loads`, keeps the
// result if it `stores`, and puts it on each output if it `sends`.
struct Step {
  static constexpr int kAll = -1;

  Bytes payload;
  bool receives = false;
  bool sends = false;
  bool loads = false;
  bool stores = false;
  Bytes offset{};           // in the collective's whole buffer
  Bytes piece{}, stride{};  // unless zero, the payload lies in pieces so far apart, wrapping round the buffer
  bool deals = false;       // each connection has one of the pieces, instead of all
  int only = kAll;          // the one input or output that it uses
  bool fused = false;       // into the next step, so that it takes no time of its own

  bool uses(std::size_t connection) const { return only == kAll || only == static_cast<int>(connection); }
  Bytes sizeOn(std::size_t connection) const {
    return deals ? std::clamp(payload - piece * static_cast<std::int64_t>(connection), Bytes(), piece)
                 : payload;
  }
};

// What an algorithm has each worker do. Steps are computed on demand: a large ring has billions.
class Program {
 public:
  virtual ~Program() = default;

  virtual Step step(const Worker& worker, std::int64_t index) const = 0;

  // On the worker's input or output of this index.
  virtual std::int64_t messageCount(const Worker& worker, std::size_t /*connection*/) const {
    return worker.steps;
  }

  std::vector<Worker> workers;
  Bytes largest_message;  // without flags

  // Where every worker goes through loops that are alike but for the last. Zero otherwise.
  int turns = 0;  // in a loop
  int steps_a_turn = 1;
};

// One call on one group. The communicator must outlive the program.
struct Request {
  const Communicator& communicator;
  const Group& group;
  const CallPlan& call;
  Choice choice;
  Bytes size;
};

// Allreduce, allgather and reduce-scatter round a ring.
std::unique_ptr<Program> circleProgram(const Request& request);

// Where each chunk passes each worker once: trees, chains, NVLS and CollNet.
std::unique_ptr<Program> pipelineProgram(const Request& request);

std::unique_ptr<Program> patProgram(const Request& request);
std::unique_ptr<Program> peerProgram(const Request& request);

}  // namespace fabsim::nccl

#pragma once

#include <optional>
#include <vector>

#include "models/nccl/tuner.hpp"
#include "scenarios/scenario.hpp"

namespace fabsim::nccl {

// How a connection between hosts reaches the network. Indices count within each end's host.
struct NetworkPath {
  int from_nic = 0;
  int to_nic = 0;
  int proxy_gpu = 0;      // the GPU whose proxy sends; under PXN it is not the sender's own
  bool gpudirect = true;  // false if either end goes through host memory
};

// One direction between two ranks on one channel. Rank r is GPU r % job.gpus of job.hosts[r / job.gpus].
struct Connection {
  int from = 0;
  int to = 0;
  int channel = 0;
  std::optional<NetworkPath> network;  // absent inside a host
};

// The two connections between a rank and its parent, as indices into Communicator::connections.
struct TreeEdge {
  int up = 0;
  int down = 0;
};

// What NCCL works out once, when a job starts: channels, rings, trees and the tuner's tables.
struct Communicator {
  int ranks = 0;
  int channels = 0;
  std::vector<Connection> connections;  // of every algorithm, so that all sizes use the same queue pairs
  std::vector<Finding> findings;
  Transport transport;       // NCCL_IB_SL, NCCL_IB_TIMEOUT and NCCL_IB_RETRY_CNT
  int queue_pairs = 1;       // of each connection
  bool splits_data = false;  // each message over all its queue pairs, instead of whole on each in turn

  Collective collective = Collective::AllReduce;
  Bytes simple_buffer;
  Agreement agreement;
  Tuner tuner;

  // By channel; empty for an algorithm that the job cannot choose.
  std::vector<std::vector<int>> rings;  // connections in order, the first leaving rank 0
  std::vector<std::vector<TreeEdge>> trees;
};

// `job` holds a CollectiveJob. Throws InputError for what NCCL would reject or fabsim cannot model.
Communicator makeCommunicator(const Scenario& scenario, const Job& job);

}  // namespace fabsim::nccl

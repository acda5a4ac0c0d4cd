#pragma once

#include <span>
#include <vector>
#include "models/cluster/network.hpp"
#include "models/host/proxies.hpp"
#include "models/workload/rail_subset.hpp"

namespace fabsim {

// One operation for each of the communicator's groups.
using CollectiveCall = std::vector<nccl::Operation>;

CollectiveCall callOn(const nccl::Communicator& communicator, const nccl::CallKind& kind, Bytes size);

inline CollectiveCall callOn(const nccl::Communicator& communicator, Bytes size) {
  return callOn(communicator, communicator.groups.front().calls.front(), size);
}

Striping stripingOf(const nccl::Communicator& communicator, const nccl::NetworkPath& path);

// That a connection makes in each of its NICs: its lanes first.
std::uint32_t queuePairsOf(const nccl::Communicator& communicator, const nccl::NetworkPath& path);

// What one communicator has on one host.
struct CommunicatorHost {
  CommunicatorHost(HostDevice& device, GpuLinks& job_links, GpuStreams& streams, int stream,
                   const nccl::Communicator& communicator, Time start)
      : kernels(device, communicator, job_links, streams, stream, proxies),
        proxies(device, communicator, streams.program(), stream, start, kernels) {}

  Kernels kernels;
  Proxies proxies;
};

// Makes the communicator's queue pairs, and each call's buffers and workers. The calls must outlive the run.
// `hosts` are in the order of the job's.
void wireCommunicator(Network& network, const CollectiveJob& job, const nccl::Communicator& communicator,
                      std::span<const CollectiveCall> calls, std::span<CommunicatorHost* const> hosts,
                      const RailSubset* subset);

}  // namespace fabsim

#pragma once

#include <deque>
#include <vector>

#include "models/host/proxies.hpp"
#include "models/run/folding.hpp"
#include "models/run/network.hpp"

namespace fabsim {

// What one collective job has on one host.
struct HostSoftware {
  HostSoftware(HostDevice& device, const KernelPlan& plan)
      : host(device), links(device), kernels(device, plan, proxies), proxies(device, plan, kernels) {}

  HostDevice& host;
  GpuLinks links;
  Kernels kernels;
  Proxies proxies;
};

// Makes the job's queue pairs and buffers, and gives each host its workers. There is an operation for each
// group, and software for each of the job's hosts.
void wireJob(Network& network, const CollectiveJob& job, const nccl::Communicator& communicator,
             const std::vector<nccl::Operation>& operations, std::deque<HostSoftware>& hosts,
             const Folding* folding);

}  // namespace fabsim

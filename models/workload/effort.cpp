#include "models/workload/effort.hpp"

#include <bit>
#include <span>

#include "scenarios/ranks.hpp"

namespace fabsim {
namespace {

double packetsOf(const Cluster& cluster, Bytes size, NicRef sender) {
  const int payload = packetPayload(cluster.scenario().fabric.type, cluster.settingsOf(sender).mtu);
  return static_cast<double>(std::max<std::int64_t>(1, divideRoundingUp(size, Bytes(payload))));
}

double sendersInBackground(const Scenario& scenario) {
  double senders = 0;
  for (const Job& job : std::span(scenario.jobs).subspan(1)) {
    const auto* collective = std::get_if<CollectiveJob>(&job.work);
    senders += collective != nullptr ? rankCount(*collective)
                                     : static_cast<double>(std::get<FlowsJob>(job.work).flows.size());
  }
  return senders;
}

int hopsOf(const Cluster& cluster) {
  int tiers = 1;
  for (const Device& device : cluster.topology().devices) tiers = std::max(tiers, device.tier);
  return 2 * tiers;
}

}  // namespace

// A worker's first message stands for its others, and the first group for the rest.
Effort effortOf(const Cluster& cluster, const nccl::Operation& operation) {
  const auto& job = std::get<CollectiveJob>(cluster.scenario().jobs.front().work);
  const nccl::Communicator& communicator = cluster.communicator(0);
  const auto groups = static_cast<double>(communicator.groups.size());
  Effort effort{.hops = hopsOf(cluster)};
  std::vector<std::uint64_t> sending(cluster.topology().hosts);  // NICs
  for (const nccl::Worker& worker : operation.workers()) {
    effort.workers += groups;
    effort.buffers += groups * static_cast<double>(worker.outputs.size());
    effort.steps += groups * static_cast<double>(worker.steps);
    for (std::size_t i = 0; i < worker.outputs.size() && worker.steps > 0; ++i) {
      const nccl::Connection& connection = communicator.connections[worker.outputs[i]];
      if (!connection.network) continue;
      const double messages = groups * static_cast<double>(operation.messageCount(worker, i));
      const Bytes size = nccl::wireBytes(worker.protocol, operation.step(worker, 0).sizeOn(i));
      effort.messages += messages;
      const NicRef sender = nicsOf(job, connection, *connection.network).first;
      effort.packets += messages * packetsOf(cluster, size, sender);
      sending[sender.host] |= std::uint64_t{1} << sender.nic % 64;
    }
  }
  // Other jobs are taken to be as busy, NIC for NIC, as the measured one.
  double nics = 0;
  for (const std::uint64_t mask : sending) nics += groups * std::popcount(mask);
  const double others = sendersInBackground(cluster.scenario()) / std::max(nics, 1.0);
  effort.packets *= 1 + others;
  effort.messages *= 1 + others;
  return effort;
}

Effort effortOfFlows(const Cluster& cluster) {
  Effort effort{.hops = hopsOf(cluster)};
  for (const Flow& flow : std::get<FlowsJob>(cluster.scenario().jobs.front().work).flows) {
    effort.messages += flow.qps;
    effort.packets += packetsOf(cluster, flow.size, flow.from);
  }
  return effort;
}

Bytes memoryOf(const Cluster& cluster, const Effort& effort, int rails) {
  // Fitted to these peaks of one iteration of packets on InfiniBand:
  //   tree, 8 B, 512 hosts: 85 MiB, or 124 MiB with 4 queue pairs
  //   tree, 8 B, 4,096 hosts of one GPU: 132 MiB
  //   tree, 16 MiB, 128 hosts: 91 MiB
  //   NVLSTree, 32 MiB, 64 hosts: 261 MiB
  //   all-to-all, 1 MiB, 32 hosts: 222 MiB
  constexpr Bytes kHost{8000}, kPort{2000}, kWorker{1000}, kBuffer{1400}, kQueuePair{900};
  const Bytes job = kWorker * static_cast<std::int64_t>(effort.workers) +
                    kBuffer * static_cast<std::int64_t>(effort.buffers);
  const nccl::Communicator& communicator = cluster.communicator(0);
  Bytes pairs;
  for (const nccl::Connection& connection : communicator.connections)
    pairs += connection.network && !connection.network->bundled_with
                 ? kQueuePair * communicator.environment.queue_pairs
                 : Bytes();
  Bytes fabric = kHost * cluster.topology().hosts;
  for (const Device& device : cluster.topology().devices) fabric += kPort * std::ssize(device.ports);
  return fabric + job + pairs / rails;
}

}  // namespace fabsim

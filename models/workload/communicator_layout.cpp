#include "models/workload/communicator_layout.hpp"

namespace fabsim {

CommunicatorLayout::CommunicatorLayout(Network& network, const NcclJob& job,
                                       const nccl::Communicator& communicator, const CommunicatorHosts& hosts,
                                       const RailSubset* subset)
    : network_(network),
      job_(job),
      communicator_(communicator),
      hosts_(hosts.all.begin(), hosts.all.end()),
      by_position_(hosts.by_position.begin(), hosts.by_position.end()),
      subset_(subset != nullptr ? std::optional(*subset) : std::nullopt) {}

CallRoutes::Way CommunicatorLayout::wayOf(const nccl::Connection& connection, bool sends) const {
  const int gpu = inDevice(connection.from, gpuOf(connection.from));
  if (!connection.network)
    return {connection.via, gpu, inDevice(connection.to, gpuOf(connection.to)), connection.relay_gpu};
  if (!sends) return {.staged = connection.network->to_staged, .of_nic = true};
  const int proxy_gpu = inDevice(connection.from, connection.network->proxy_gpu);
  return {.via = proxy_gpu != gpu ? nccl::Via::NvLink : nccl::Via::Nothing,
          .from = gpu,
          .to = proxy_gpu,
          .of_nic = true};
}

Memory CommunicatorLayout::memoryOf(const nccl::Connection& connection, bool sends) const {
  const nccl::NetworkPath& path = connection.network.value();
  return {sends ? path.proxy_gpu : gpuOf(connection.to), sends ? path.from_staged : path.to_staged,
          !communicator_.transport.sockets};
}

bool CommunicatorLayout::isControl(const nccl::Connection& connection, std::uint32_t queue_pair) const {
  return queue_pair == stripingOf(communicator_, connection.network.value()).lanes();
}

Proxies::Endpoint CommunicatorLayout::endpointOf(
    const nccl::Connection& connection, bool sends,
    const std::function<QueuePairRef(std::uint32_t)>& queue_pair) const {
  const nccl::NetworkPath& path = connection.network.value();
  const Memory memory = memoryOf(connection, sends);
  Proxies::Endpoint endpoint{
      inDevice(sends ? connection.from : connection.to, simulatedGpu(memory.gpu.value())),
      sends,
      memory,
      stripingOf(communicator_, path),
      {},
      {}};
  for (std::uint32_t i = 0; i < queuePairsOf(communicator_, path); ++i) {
    const QueuePairRef own = queue_pair(i);
    if (!isControl(connection, i)) endpoint.lanes.push_back(own);
    if (i == 0 || isControl(connection, i)) endpoint.control = own;
  }
  return endpoint;
}

// The one for clear-to-sends falls to the first member of a fused device.
Network::End CommunicatorLayout::endOf(const nccl::Connection& connection, bool sends,
                                       std::uint32_t queue_pair) const {
  const Lane at =
      laneOf(network_.cluster().scenario(), job_, connection, connection.network.value(), queue_pair);
  return {.nic = sends ? at.from : at.to,
          .memory = memoryOf(connection, sends),
          .port = sends ? at.from_port : at.to_port};
}

Network::Service CommunicatorLayout::serviceOf(const nccl::Connection& connection,
                                               std::uint32_t queue_pair) const {
  Network::Service service{job_.traffic_class, communicator_.transport};
  if (isControl(connection, queue_pair))
    service.traffic_class = communicator_.environment.control_class.value();
  // A sum is acknowledged only once its slowest member has sent, and a packet sent again would count twice.
  if (connection.network.value().reduction) service.transport.timeout = 0;
  return service;
}

}  // namespace fabsim

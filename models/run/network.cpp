#include "models/run/network.hpp"

#include <algorithm>

#include "sim/random.hpp"

namespace fabsim {
namespace {

// Assumed: a NIC numbers its queue pairs consecutively, from wherever earlier use has left it.
std::uint32_t queuePairNumber(std::uint64_t seed, NicRef nic, std::uint32_t index) {
  constexpr std::uint32_t kReserved = 256;
  constexpr std::uint32_t kSpread = 1 << 16;
  return kReserved + sim::RandomStream(seed, "qpn", roce::ipAddress(nic)).below(kSpread) + index;
}

}  // namespace

Network::Network(const Cluster& cluster, const Partitions& partitions)
    : cluster_(cluster), engine_(partitions.count) {
  const Scenario& scenario = cluster.scenario();
  const Topology& topology = cluster.topology();
  for (int i = 0; i < std::ssize(topology.devices); ++i) {
    if (topology.isHost(i)) {
      devices_.push_back(std::make_unique<HostDevice>(scenario.hosts[i], cluster.bufferLayouts(i)));
    } else {
      const auto ports = static_cast<std::uint32_t>(topology.devices[i].ports.size());
      devices_.push_back(
          std::make_unique<SwitchDevice>(scenario.fabric.switches, ports, cluster.routes().tableOf(i)));
    }
    engine_.add(*devices_.back(), partitions.of_device[i]);
  }
  topology.forEachCabledPort([&](PortRef port) { cable(port); });
}

// The receiver's pipeline and its response to pauses are spent on the wire. That saves an event for each
// packet, and makes the engine's window hundreds of nanoseconds even on the shortest cable.
void Network::cable(PortRef from) {
  const Fabric& fabric = cluster_.scenario().fabric;
  const Topology& topology = cluster_.topology();
  const Socket& socket = topology[from];
  const PortRef to = socket.peer;
  const Time pipeline =
      topology.isHost(to.device) ? settingsOf({to.device, to.port}).latency : fabric.switches.latency;
  const Time shortest_frame = Pace(socket.speed).of(kSmallestFrame + kPreambleAndGap);
  NetworkDevice& peer = device(to.device);

  PortSettings settings;
  settings.speed = socket.speed;
  settings.data_delay = propagationDelay(socket.length) + pipeline;
  settings.pause_delay = propagationDelay(socket.length) + pauseResponse(fabric, socket.speed);
  settings.data_wire =
      engine_.wireTo(peer, NetworkDevice::dataInbox(to.port), shortest_frame + settings.data_delay);
  settings.pause_wire = engine_.wireTo(peer, peer.pauseInbox(to.port), shortest_frame + settings.pause_delay);
  settings.pfc = topology.isHost(from.device) ? settingsOf({from.device, from.port}).pfc
                                              : fabric.switches.pfc.priorities;
  settings.pause_quanta = fabric.pause_quanta;
  port(from).configure(settings);
}

Network::Connection Network::connect(const End& from, const End& to, int traffic_class,
                                     std::optional<Rate> rate) {
  const auto next_of = [&](NicRef nic) {
    return QueuePairRef{static_cast<std::uint32_t>(nic.nic), host(nic.host).nic(nic.nic).queuePairCount()};
  };
  Connection connection{from.nic, to.nic, next_of(from.nic), next_of(to.nic)};
  const std::uint64_t seed = cluster_.scenario().seed;
  const std::uint16_t source_port =
      roce::udpSourcePort(queuePairNumber(seed, from.nic, connection.sender.index),
                          queuePairNumber(seed, to.nic, connection.receiver.index));
  const int mtu = roceMtu(std::min(settingsOf(from.nic).mtu, settingsOf(to.nic).mtu));
  const auto add = [&](const End& local, NicRef remote, QueuePairRef remote_pair, std::optional<Rate> limit) {
    const std::uint32_t hash =
        roce::headerHash(roce::ipAddress(local.nic), roce::ipAddress(remote), source_port);
    host(local.nic.host)
        .nic(local.nic.nic)
        .addQueuePair({local.owner, remote_pair.index, cluster_.routes().addressOf(remote), hash,
                       priorityOf(traffic_class), mtu, limit});
    return hash;
  };
  connection.header_hash = add(from, to.nic, connection.receiver, rate);
  add(to, from.nic, connection.sender, std::nullopt);
  return connections_.emplace_back(connection);
}

}  // namespace fabsim

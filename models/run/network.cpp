#include "models/run/network.hpp"

#include <algorithm>

#include "models/nic/roce.hpp"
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
      devices_.push_back(std::make_unique<HostDevice>(scenario.hosts[i], cluster.nicLinks(i)));
    } else {
      const auto ports = static_cast<std::uint32_t>(topology.devices[i].ports.size());
      devices_.push_back(std::make_unique<SwitchDevice>(scenario.fabric, ports, cluster.routes().tableOf(i),
                                                        sim::RandomStream(scenario.seed, "switch", i)));
    }
    engine_.add(*devices_.back(), partitions.of_device[i]);
  }
  topology.forEachCabledPort([&](PortRef port) { cable(port); });
}

// The receiver's pipeline and its response to flow control are spent on the wire. That saves an event for
// each packet, and makes the engine's window hundreds of nanoseconds even on the shortest cable.
void Network::cable(PortRef from) {
  const Fabric& fabric = cluster_.scenario().fabric;
  const Topology& topology = cluster_.topology();
  const Socket& socket = topology[from];
  const PortRef to = socket.peer;
  const Time pipeline =
      topology.isHost(to.device) ? settingsOf({to.device, to.port}).latency : fabric.switches.latency;
  const bool uses_credits = fabric.type == FabricType::InfiniBand;
  const Time response = uses_credits ? fabric.switches.credits.delay : pauseResponse(fabric, socket.speed);
  NetworkDevice& peer = device(to.device);

  PortSettings settings;
  settings.speed = socket.speed;
  settings.framing = framingOf(fabric.type);
  settings.coding = cluster_.codingAt(socket.speed);
  settings.noise = sim::RandomStream(cluster_.scenario().seed, "bit errors",
                                     std::uint64_t{sim::kMaxSlots} * from.device + from.port);
  settings.credits = uses_credits ? &fabric.switches.credits : nullptr;
  const Time link = propagationDelay(socket.length) + settings.coding.latency();
  const Time shortest_frame = Pace(socket.speed).of(settings.framing.control_frame + settings.framing.gap);
  settings.data_delay = link + pipeline;
  settings.control_delay = link + response;
  settings.data_wire =
      engine_.wireTo(peer, NetworkDevice::dataInbox(to.port), shortest_frame + settings.data_delay);
  settings.control_wire =
      engine_.wireTo(peer, peer.controlInbox(to.port), shortest_frame + settings.control_delay);
  settings.pfc = topology.isHost(from.device) ? settingsOf({from.device, from.port}).pfc
                                              : fabric.switches.pfc.priorities;
  settings.pause_quanta = fabric.pause_quanta;
  port(from).configure(settings);
}

Network::Connection Network::connect(const End& from, const End& to, int traffic_class,
                                     const Transport& transport, std::optional<Rate> rate) {
  const auto next_of = [&](NicRef nic) {
    return QueuePairRef{static_cast<std::uint32_t>(nic.nic), host(nic.host).nic(nic.nic).queuePairCount()};
  };
  Connection connection{from.nic, to.nic, next_of(from.nic), next_of(to.nic)};
  connection.job = job_;
  const std::uint64_t seed = cluster_.scenario().seed;
  const std::uint16_t source_port =
      roce::udpSourcePort(queuePairNumber(seed, from.nic, connection.sender.index),
                          queuePairNumber(seed, to.nic, connection.receiver.index));
  const Fabric& fabric = cluster_.scenario().fabric;
  const int priority = fabric.type == FabricType::InfiniBand
                           ? fabric.switches.credits.sl2vl[transport.service_level]
                           : priorityOf(traffic_class);
  connection.mtu = packetPayload(fabric.type, std::min(settingsOf(from.nic).mtu, settingsOf(to.nic).mtu));
  const auto add = [&](const End& local, NicRef remote, QueuePairRef remote_pair, std::optional<Rate> limit) {
    const std::uint32_t hash =
        roce::headerHash(roce::ipAddress(local.nic), roce::ipAddress(remote), source_port);
    host(local.nic.host)
        .nic(local.nic.nic)
        .addQueuePair({local.owner, remote_pair.index, cluster_.routes().addressOf(remote), hash, priority,
                       connection.mtu, limit, transport});
    return hash;
  };
  connection.header_hash = add(from, to.nic, connection.receiver, rate);
  add(to, from.nic, connection.sender, std::nullopt);
  return connections_.emplace_back(connection);
}

bool Network::carriedData(const Connection& connection) {
  return host(connection.from.host)
      .nic(connection.from.nic)
      .queuePair(connection.sender.index)
      .requester.sentData();
}

Setbacks Network::setbacksOf(std::optional<std::size_t> job) {
  Setbacks total;
  for (const Connection& connection : connections_) {
    if (job && connection.job != *job) continue;
    for (const auto& [nic, end] :
         {std::pair(connection.from, connection.sender), {connection.to, connection.receiver}}) {
      const QueuePair& queue_pair = host(nic.host).nic(nic.nic).queuePair(end.index);
      total.retransmits += queue_pair.requester.retransmits();
      total.timeouts += queue_pair.timeouts;
      total.cnps += queue_pair.cnps_handled;
    }
  }
  return total;
}

Counters Network::counters() {
  Counters total;
  static_cast<Setbacks&>(total) = setbacksOf(std::nullopt);
  for (int i = 0; i < deviceCount(); ++i) {
    total.drops += device(i).drops().packets;
    for (std::uint32_t index = 0; index < device(i).portCount(); ++index) {
      const PortCounters& sent = device(i).port(index).counters();
      total.pause_frames += sent.pause_frames;
      total.packet_hops += sent.data_packets;
      total.corrupted_frames += sent.corrupted_frames;
    }
    if (cluster_.topology().isHost(i)) continue;
    total.ecn_marks += switchAt(i).ecnMarks();
    total.peak_switch_buffer = std::max(total.peak_switch_buffer, switchAt(i).peakBuffer());
  }
  return total;
}

}  // namespace fabsim

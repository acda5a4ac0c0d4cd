#include "models/run/invariants.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace fabsim {
namespace {

// What was sent, less what was received, lost or is still on its way.
std::int64_t missingPayload(Network& network) {
  std::int64_t missing = 0;
  for (int i = 0; i < network.deviceCount(); ++i) {
    NetworkDevice& device = network.device(i);
    missing -= device.drops().payload_bytes;
    if (!network.cluster().topology().isHost(i))
      missing -= network.switchAt(i).aggregator().payloadAbsorbed();
    device.forEachInFlight([&](const Packet& packet) { missing -= packet.payload_bytes; });
    for (std::uint32_t port = 0; port < device.portCount(); ++port) {
      missing -= device.port(port).counters().lost_payload;
      if (network.cluster().topology().isHost(i)) {
        const NicCounters& counters = network.host(i).nicPort(port).counters();
        missing += counters.payload_sent - counters.payload_received;
        continue;
      }
      for (std::uint32_t priority = 0; priority < kPriorities; ++priority) {
        const sim::Fifo<Packet>& queue = network.switchAt(i).queue(port, priority);
        for (std::uint32_t k = 0; k < queue.size(); ++k) missing -= queue[k].payload_bytes;
      }
    }
  }
  return missing;
}

std::int64_t missingFromTrains(Network& network) {
  std::int64_t missing = 0;
  for (int i = 0; i < network.deviceCount(); ++i) {
    const auto count = [&](const Packet& packet) {
      const Train tail = Train::decode(packet);
      missing -= tail.is(Train::Control) || tail.is(Train::Ack) ? 0 : tail.payload;
    };
    network.device(i).forEachInFlight(count, network.device(i).portCount());
    if (!network.cluster().topology().isHost(i)) continue;
    for (const TrainNic& nic : network.host(i).trains()) missing += nic.payloadOutstanding();
  }
  return missing;
}

}  // namespace

void checkInvariants(Network& network, bool trains) {
  if (const std::int64_t missing = trains ? missingFromTrains(network) : missingPayload(network);
      missing != 0) {
    throw std::logic_error(fmt::format("{} bytes of payload are unaccounted for", missing));
  }
  const Cluster& cluster = network.cluster();
  cluster.topology().forEachCabledPort([&](PortRef port) {
    // The picosecond allows for rounding in floating point.
    const Port& sender = network.port(port);
    const Time at_full_speed =
        transferTime(Bytes(sender.counters().wire_bytes), cluster.topology()[port].speed);
    if (at_full_speed <= sender.freeAt() + Time(1)) return;
    throw std::logic_error(describeLink(cluster.scenario(), cluster.topology(), port) + " beat its rate");
  });
}

}  // namespace fabsim

#include "models/run/observe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

#include "models/run/failure.hpp"

namespace fabsim {
namespace {

// Keeps the busiest resource of each kind. Names are only made for those that lead.
class LoadRanking {
 public:
  explicit LoadRanking(Time elapsed) : elapsed_(elapsed) {}

  template <class Name>
  bool offer(Resource resource, Time busy, Rate rate, Name name) {
    const double utilisation = ratio(busy, elapsed_);
    const auto leader = leaders_.find(resource);
    if (utilisation <= (leader == leaders_.end() ? 0 : leader->second.utilisation)) return false;
    leaders_[resource] = {resource, name(), rate, utilisation};
    return true;
  }

  Load& operator[](Resource resource) { return leaders_[resource]; }

  std::vector<Load> sorted() const {
    std::vector<Load> loads;
    loads.reserve(leaders_.size());
    for (const auto& [resource, load] : leaders_) loads.push_back(load);
    std::stable_sort(loads.begin(), loads.end(),
                     [](const Load& a, const Load& b) { return a.utilisation > b.utilisation; });
    // Work that was booked past the end of the run can take a share just over one.
    for (Load& load : loads) load.utilisation = std::min(load.utilisation, 1.0);
    return loads;
  }

 private:
  Time elapsed_;
  std::map<Resource, Load> leaders_;
};

Time sendingTime(Network& network, PortRef port) {
  return transferTime(Bytes(network.port(port).counters().wire_bytes),
                      network.cluster().topology()[port].speed);
}

int nicsSendingOver(Network& network, PortRef link) {
  std::set<std::pair<int, int>> nics;
  for (const Network::Connection& connection : network.connections()) {
    const NicRef from = connection.from;
    if (!network.host(from.host).nic(from.nic).queuePair(connection.sender.index).requester.sentData())
      continue;
    const std::vector<PortRef> path =
        network.cluster().routes().path(from, connection.to, connection.header_hash);
    if (std::find(path.begin(), path.end(), link) != path.end()) nics.emplace(from.host, from.nic);
  }
  return static_cast<int>(nics.size());
}

void observeLinks(Network& network, Observations& observed, LoadRanking& ranking) {
  const Cluster& cluster = network.cluster();
  std::optional<PortRef> busiest;
  cluster.topology().forEachCabledPort([&](PortRef at) {
    Port& port = network.port(at);
    const auto name = [&] { return describeLink(cluster.scenario(), cluster.topology(), at); };
    if (ranking.offer(Resource::Link, sendingTime(network, at), cluster.topology()[at].speed, name))
      busiest = at;
    const double blocked_share = ratio(port.blockedTime(network.engine().now()), observed.elapsed);
    if (blocked_share > observed.blocked_share) {
      observed.blocked_share = blocked_share;
      observed.most_blocked_link = name();
    }
  });
  const Routing routing = cluster.scenario().fabric.routing;
  const bool one_path = routing == Routing::Ecmp || routing == Routing::Static;
  if (busiest && one_path) ranking[Resource::Link].sending_nics = nicsSendingOver(network, *busiest);
}

void observeHost(HostDevice& host, LoadRanking& ranking) {
  const Host& settings = host.settings();
  for (std::uint32_t i = 0; i < host.portCount(); ++i) {
    const Nic& nic = settings.nics[i];
    const auto name = [&] {
      return fmt::format("the gen{}x{} PCIe slot of {}:{}", nic.pcie.generation, nic.pcie.lanes,
                         settings.name, nic.name);
    };
    ranking.offer(Resource::PcieOut, host.nic(i).counters().fetching, pcieRate(nic.pcie), name);
    ranking.offer(Resource::PcieIn, host.nic(i).storing(), pcieRate(nic.pcie), name);
  }
  for (int gpu = 0; gpu < settings.gpus; ++gpu) {
    const auto name = [&] { return fmt::format("the NVLinks of GPU {} of {}", gpu, settings.name); };
    ranking.offer(Resource::NvLink, host.nvlinks(gpu).busy, host.nvlinks(gpu).rate, name);
  }
}

// What was sent, less what was received, lost or is still on its way.
std::int64_t missingPayload(Network& network) {
  std::int64_t missing = 0;
  for (int i = 0; i < network.deviceCount(); ++i) {
    NetworkDevice& device = network.device(i);
    missing -= device.drops().payload_bytes;
    device.forEachInFlight([&](const Packet& packet) { missing -= packet.payload_bytes; });
    for (std::uint32_t port = 0; port < device.portCount(); ++port) {
      missing -= device.port(port).counters().corrupted_payload;
      if (network.cluster().topology().isHost(i)) {
        const NicCounters& counters = network.host(i).nic(port).counters();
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

}  // namespace

Observations observe(Network& network, const Workload& measured) {
  Observations observed;
  observed.elapsed = std::max(network.engine().now(), measured.end());
  if (observed.elapsed == Time()) return observed;
  LoadRanking ranking(observed.elapsed);
  observeLinks(network, observed, ranking);
  observed.counters = network.counters();
  if (observed.counters.drops > 0) observed.first_drop = firstDrop(network);
  for (int i = 0; i < network.cluster().topology().hosts; ++i) observeHost(network.host(i), ranking);
  if (const std::optional<Load> own = measured.ownLoad(observed.elapsed)) ranking[own->resource] = *own;
  observed.busiest = ranking.sorted();
  return observed;
}

void checkInvariants(Network& network) {
  if (const std::int64_t missing = missingPayload(network); missing != 0) {
    throw std::logic_error(fmt::format("{} bytes of payload are unaccounted for", missing));
  }
  const Cluster& cluster = network.cluster();
  cluster.topology().forEachCabledPort([&](PortRef port) {
    // The picosecond allows for rounding in floating point.
    if (sendingTime(network, port) <= network.port(port).freeAt() + Time(1)) return;
    throw std::logic_error(describeLink(cluster.scenario(), cluster.topology(), port) + " beat its rate");
  });
}

}  // namespace fabsim

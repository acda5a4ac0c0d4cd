#include "models/topology/topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace fabsim {
namespace {

class Builder {
 public:
  explicit Builder(const Scenario& scenario) : scenario_(scenario), fabric_(scenario.fabric) {
    topology_.hosts = static_cast<int>(scenario.hosts.size());
    for (const Host& host : scenario.hosts) {
      topology_.devices.push_back({host.name, 0, std::vector<Socket>(host.nics.size())});
    }
  }

  Topology operator()(const ClosTopology& clos) {
    const int first_leaf = addSwitches("leaf", clos.pods * clos.leaves, 1);
    const int first_spine = addSwitches("spine", clos.pods * clos.spines, 2);
    const int first_core = addSwitches("core", clos.cores, 3);
    cableHosts(clos, first_leaf);
    for (int leaf = 0; leaf < clos.pods * clos.leaves; ++leaf) {
      for (int spine = 0; spine < clos.spines; ++spine) {
        trunk(first_leaf + leaf, first_spine + leaf / clos.leaves * clos.spines + spine, clos.uplinks);
      }
    }
    const int planes = std::gcd(clos.spines, clos.cores);
    for (int spine = 0; spine < clos.pods * clos.spines; ++spine) {
      for (int core = spine % planes; core < clos.cores; core += planes) {
        trunk(first_spine + spine, first_core + core, clos.core_uplinks);
      }
    }
    return std::move(topology_);
  }

  Topology operator()(const DirectTopology& /*direct*/) {
    const auto nics = std::min(scenario_.hosts[0].nics.size(), scenario_.hosts[1].nics.size());
    for (int nic = 0; nic < static_cast<int>(nics); ++nic) {
      connect({0, nic}, {1, nic}, speedOf({0, nic}), fabric_.host_cable);
    }
    return std::move(topology_);
  }

  Topology operator()(const CabledTopology& cabled) {
    for (const std::string& name : cabled.switches) topology_.devices.push_back({name, 2, {}});
    for (const Cable& cable : cabled.cables) {
      const PortRef a = portOf(cable.a);
      const PortRef b = portOf(cable.b);
      connect(a, b, cable.speed, cable.length);
      if (topology_.isHost(a.device) != topology_.isHost(b.device)) {
        topology_.devices[std::max(a.device, b.device)].tier = 1;
      }
    }
    return std::move(topology_);
  }

 private:
  int addSwitches(std::string_view prefix, int count, int tier) {
    const int first = static_cast<int>(topology_.devices.size());
    for (int i = 0; i < count; ++i) topology_.devices.push_back({fmt::format("{}{}", prefix, i), tier, {}});
    return first;
  }

  void cableHosts(const ClosTopology& clos, int first_leaf) {
    int most_nics = 1;
    for (const Host& host : scenario_.hosts)
      most_nics = std::max(most_nics, static_cast<int>(host.nics.size()));
    const int width = clos.wiring == Wiring::Rail ? std::min(clos.leaves, most_nics) : 1;
    const int groups = clos.pods * clos.leaves / width;
    for (int host = 0; host < topology_.hosts; ++host) {
      const int group = clos.hosts_per_leaf ? host / *clos.hosts_per_leaf
                                            : static_cast<int>(std::int64_t{host} * groups / topology_.hosts);
      for (int nic = 0; nic < static_cast<int>(scenario_.hosts[host].nics.size()); ++nic) {
        connect({host, nic}, newPort(first_leaf + group * width + nic % width), speedOf({host, nic}),
                fabric_.host_cable);
      }
    }
  }

  void trunk(int lower, int upper, int links) {
    for (int i = 0; i < links; ++i)
      connect(newPort(lower), newPort(upper), fabric_.speed, fabric_.uplink_cable);
  }

  PortRef newPort(int device) {
    std::vector<Socket>& ports = topology_.devices.at(device).ports;
    ports.emplace_back();
    return {device, static_cast<int>(ports.size()) - 1};
  }

  PortRef portOf(const std::variant<NicRef, SwitchRef>& end) {
    if (const auto* nic = std::get_if<NicRef>(&end)) return {nic->host, nic->nic};
    return newPort(topology_.hosts + std::get<SwitchRef>(end).index);
  }

  Rate speedOf(PortRef nic) const { return scenario_.hosts[nic.device].nics[nic.port].speed; }

  void connect(PortRef a, PortRef b, Rate speed, Length length) {
    for (const PortRef end : {a, b}) {
      if (topology_.isHost(end.device)) speed = std::min(speed, speedOf(end));
    }
    topology_.devices[a.device].ports[a.port] = {b, speed, length};
    topology_.devices[b.device].ports[b.port] = {a, speed, length};
  }

  const Scenario& scenario_;
  const Fabric& fabric_;
  Topology topology_;
};

}  // namespace

Topology buildTopology(const Scenario& scenario) {
  return std::visit(Builder(scenario), scenario.fabric.topology);
}

std::string describeEnd(const Scenario& scenario, const Topology& topology, PortRef port) {
  const std::string& name = topology.devices[port.device].name;
  return topology.isHost(port.device) ? name + ":" + scenario.hosts[port.device].nics[port.port].name : name;
}

std::string describeLink(const Scenario& scenario, const Topology& topology, PortRef from) {
  const PortRef to = topology[from].peer;
  std::string text = describeEnd(scenario, topology, from) + " -> " + describeEnd(scenario, topology, to);
  if (topology.isHost(from.device) || topology.isHost(to.device)) return text;
  const std::vector<Socket>& ports = topology.devices[from.device].ports;
  const auto parallel = [&](const Socket& socket) { return socket.peer.device == to.device; };
  if (std::count_if(ports.begin(), ports.end(), parallel) == 1) return text;
  return fmt::format("{} #{}", text, std::count_if(ports.begin(), ports.begin() + from.port, parallel));
}

}  // namespace fabsim

#include "models/topology/routes.hpp"

#include <algorithm>
#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>

#include "sim/random.hpp"

namespace fabsim {
namespace {

using SwitchGraph = boost::compressed_sparse_row_graph<boost::directedS>;

SwitchGraph switchGraph(const Topology& topology) {
  std::vector<std::pair<int, int>> edges;
  const int switches = static_cast<int>(topology.devices.size()) - topology.hosts;
  for (int from = 0; from < switches; ++from) {
    for (const Socket& socket : topology.devices[topology.hosts + from].ports) {
      if (!topology.isHost(socket.peer.device)) edges.emplace_back(from, socket.peer.device - topology.hosts);
    }
  }
  return {boost::edges_are_sorted, edges.begin(), edges.end(), static_cast<std::size_t>(switches)};
}

// Hops to each switch; -1 where there is no path.
std::vector<int> distancesFrom(const SwitchGraph& graph, std::size_t source) {
  std::vector<int> distances(num_vertices(graph), -1);
  distances[source] = 0;
  const auto record = boost::record_distances(distances.data(), boost::on_tree_edge());
  boost::breadth_first_search(graph, source, boost::visitor(boost::make_bfs_visitor(record)));
  return distances;
}

bool isEdge(const Device& device) { return device.tier == 1; }

}  // namespace

Routes::Routes(const Topology& topology, Routing routing, std::uint64_t seed)
    : topology_(topology), tables_(topology.devices.size() - topology.hosts) {
  const SwitchGraph graph = switchGraph(topology);
  int edges = 0;
  for (std::size_t i = 0; i < tables_.size(); ++i) {
    tables_[i].routing_ = routing;
    tables_[i].seed_ = sim::RandomStream(seed, "ecmp", i).next();
    if (!isEdge(topology.devices[topology.hosts + i])) continue;
    tables_[i].own_edge_ = edges++;
    addRoutes(distancesFrom(graph, i));
  }
  numberDestinations();
}

// Takes the first leaf as the pattern of all.
void Routes::numberDestinations() {
  const auto leaf = std::find_if(topology_.devices.begin(), topology_.devices.end(), isEdge);
  if (leaf == topology_.devices.end()) return;
  std::vector<int> above;
  for (const Socket& socket : leaf->ports) {
    if (!topology_.isHost(socket.peer.device)) above.push_back(socket.peer.device);
  }
  for (ForwardingTable& table : tables_) {
    table.nics_a_leaf_ = static_cast<std::uint32_t>(leaf->ports.size() - above.size());
    if (table.own_edge_ >= 0 || above.empty()) continue;
    table.leaf_uplinks_ = static_cast<std::uint32_t>(above.size());
    table.parallel_uplinks_ =
        static_cast<std::uint32_t>(std::count(above.begin(), above.end(), above.front()));
  }
}

std::int64_t Routes::entryCount(const Topology& topology) {
  const auto switches = static_cast<std::int64_t>(topology.devices.size()) - topology.hosts;
  return switches * std::count_if(topology.devices.begin(), topology.devices.end(), isEdge);
}

// Appends every switch's entry for the next edge switch.
void Routes::addRoutes(const std::vector<int>& distances) {
  std::vector<std::uint16_t> closer;
  for (std::size_t i = 0; i < tables_.size(); ++i) {
    const std::vector<Socket>& ports = topology_.devices[topology_.hosts + i].ports;
    closer.clear();
    for (std::size_t port = 0; port < ports.size(); ++port) {
      const int peer = ports[port].peer.device - topology_.hosts;
      if (peer >= 0 && distances[peer] < distances[i]) closer.push_back(static_cast<std::uint16_t>(port));
    }
    ForwardingTable& table = tables_[i];
    const auto same = std::find_if(table.groups_.begin(), table.groups_.end(), [&](const auto& group) {
      const auto first = table.ports_.begin() + group.first;
      return std::equal(closer.begin(), closer.end(), first, first + group.count);
    });
    table.group_of_edge_.push_back(static_cast<std::uint16_t>(same - table.groups_.begin()));
    if (same != table.groups_.end()) continue;
    table.groups_.push_back(
        {static_cast<std::uint32_t>(table.ports_.size()), static_cast<std::uint32_t>(closer.size())});
    table.ports_.insert(table.ports_.end(), closer.begin(), closer.end());
  }
}

Address Routes::addressOf(NicRef nic) const {
  const PortRef peer = topology_[{nic.host, nic.nic}].peer;
  if (topology_.isHost(peer.device)) return {};
  return {static_cast<std::uint16_t>(tableOf(peer.device).own_edge_), static_cast<std::uint16_t>(peer.port)};
}

bool Routes::connects(NicRef from, NicRef to) const {
  const PortRef first = topology_[{from.host, from.nic}].peer;
  const PortRef last = topology_[{to.host, to.nic}].peer;
  if (first.device < topology_.hosts || last.device < topology_.hosts)
    return first == PortRef{to.host, to.nic};
  return tableOf(first.device).reaches(addressOf(to));
}

std::vector<PortRef> Routes::path(NicRef from, NicRef to, std::uint32_t header_hash) const {
  std::vector<PortRef> ports{{from.host, from.nic}};
  for (int device = topology_[ports.back()].peer.device; !topology_.isHost(device);
       device = topology_[ports.back()].peer.device) {
    ports.push_back({device, static_cast<int>(tableOf(device).portFor(addressOf(to), header_hash))});
  }
  return ports;
}

}  // namespace fabsim

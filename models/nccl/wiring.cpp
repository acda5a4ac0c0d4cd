#include "models/nccl/wiring.hpp"

#include <algorithm>
#include <unordered_map>

#include "models/nccl/binary_tree.hpp"

namespace fabsim::nccl {
namespace {

class ChannelWiring {
 public:
  ChannelWiring(const std::vector<const HostPlan*>& hosts, int channel, int original,
                Communicator& communicator)
      : hosts_(hosts),
        connections_(communicator.connections),
        gpus_(communicator.agreement.gpus),
        routes_(communicator.agreement.routes),
        channel_(channel),
        route_(original % routes_),
        tree_(original / routes_) {}

  std::vector<int> ring() {
    std::vector<int> ranks;
    for (int host = 0; host < std::ssize(hosts_); ++host) {
      const Route& route = ringRoute(host);
      for (int place = 0; place < gpus_; ++place) ranks.push_back(host * gpus_ + route.gpus[place]);
    }
    std::rotate(ranks.begin(), std::find(ranks.begin(), ranks.end(), 0), ranks.end());
    std::vector<int> ring(ranks.size());
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      ring[i] = connect(ranks[i], ranks[(i + 1) % ranks.size()], &HostPlan::ring);
    }
    return ring;
  }

  std::vector<TreeEdge> tree() {
    const int hosts = static_cast<int>(hosts_.size());
    std::vector<TreeEdge> edges;
    const auto join = [&](int child, int parent) {
      edges.push_back({connect(child, parent, &HostPlan::tree), connect(parent, child, &HostPlan::tree)});
    };
    for (int host = 0; host < hosts; ++host) {
      for (int place = 1; place < gpus_; ++place) join(treeRank(host, place), treeRank(host, place - 1));
    }
    for (int host = 0; host < hosts; ++host) {
      const std::optional<Parent> parent = parentInTree(tree_, host, hosts);
      if (!parent) continue;
      const bool balanced = hosts_[parent->host]->tree.rules.pattern == Pattern::BalancedTree;
      join(treeRank(host, 0), treeRank(parent->host, balanced && parent->first_child ? 1 : 0));
    }
    return edges;
  }

 private:
  // Rings that cross between two NICs come in pairs. Odd hosts swap them, which keeps each hop on one rail.
  const Route& ringRoute(int host) const {
    const Layout& layout = hosts_[host]->ring;
    const bool swaps = layout.rules.cross_nic && routes_ % 2 == 0 && host % 2 == 1;
    return layout.routes[swaps ? route_ ^ 1 : route_];
  }

  int treeRank(int host, int place) const {
    return host * gpus_ + hosts_[host]->tree.routes[route_].gpus[place];
  }

  // NCCL looks the NIC up by the channel's own number, whichever route the channel has come to follow.
  int nicOf(int rank, Layout HostPlan::*layout) const {
    const Route& route = (hosts_[rank / gpus_]->*layout).routes[channel_ % routes_];
    return route.gpus[0] == rank % gpus_ ? route.entry_nic : route.exit_nic;
  }

  NetworkPath networkPath(int from, int to, Layout HostPlan::*layout) const {
    const int from_nic = nicOf(from, layout);
    const int to_nic = nicOf(to, layout);
    const Path& out = hosts_[from / gpus_]->paths.toNic(from % gpus_, from_nic);
    const Path& in = hosts_[to / gpus_]->paths.fromNic(to_nic, to % gpus_);
    return {from_nic, to_nic, out.proxy_gpu, std::max(out.distance, in.distance) < Distance::Cpu};
  }

  // A ring and a tree that join the same ranks on a channel share the connection.
  int connect(int from, int to, Layout HostPlan::*layout) {
    const std::int64_t pair = std::int64_t{from} << 32 | to;
    const auto [entry, is_new] = known_.try_emplace(pair, static_cast<int>(connections_.size()));
    if (is_new) {
      connections_.push_back({from, to, channel_, std::nullopt});
      if (from / gpus_ != to / gpus_) connections_.back().network = networkPath(from, to, layout);
    }
    return entry->second;
  }

  const std::vector<const HostPlan*>& hosts_;
  std::vector<Connection>& connections_;
  int gpus_, routes_, channel_, route_, tree_;
  std::unordered_map<std::int64_t, int> known_;
};

}  // namespace

void wireChannels(const std::vector<const HostPlan*>& hosts, const std::vector<int>& originals,
                  const std::set<Algorithm>& algorithms, Communicator& communicator) {
  for (int channel = 0; channel < std::ssize(originals); ++channel) {
    ChannelWiring wiring(hosts, channel, originals[channel], communicator);
    if (algorithms.contains(Algorithm::Ring)) communicator.rings.push_back(wiring.ring());
    if (algorithms.contains(Algorithm::Tree)) communicator.trees.push_back(wiring.tree());
  }
}

}  // namespace fabsim::nccl

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/topology/topology.hpp"

namespace fabsim {

// Where a NIC is plugged in, which is what a route to its subnet and its neighbour entry amount to.
struct Address {
  std::uint16_t edge = 0;  // among the switches that have hosts
  std::uint16_t port = 0;
};

// One switch's equal-cost next hops.
class ForwardingTable {
 public:
  // Empty if there is no path, or if the destination is on this switch.
  std::span<const std::uint16_t> nextHops(Address destination) const {
    const Group group = groups_[group_of_edge_[destination.edge]];
    return {ports_.data() + group.first, group.count};
  }
  bool isLocal(Address destination) const { return destination.edge == own_edge_; }
  bool reaches(Address destination) const { return isLocal(destination) || !nextHops(destination).empty(); }

  // Adaptive routing is the switch's own choice; where it makes none, the hash does.
  std::uint32_t portFor(Address destination, std::uint32_t header_hash, std::uint32_t sequence = 0) const {
    if (isLocal(destination)) return destination.port;
    const std::span<const std::uint16_t> hops = nextHops(destination);
    const auto count = static_cast<std::uint32_t>(hops.size());
    if (routing_ == Routing::Static) return hops[staticChoice(destination) % count];
    if (routing_ != Routing::Spray) return hops[hashedChoice(header_hash, count)];
    // Each run of packets visits every next hop once, from a start of its own.
    return hops[(hashedChoice(std::uint64_t{sequence / count} << 32 | header_hash, count) + sequence) %
                count];
  }

 private:
  friend class Routes;

  struct Group {
    std::uint32_t first = 0;
    std::uint32_t count = 0;
  };

  // Switches hash with seeds of their own and a mix that is not linear, so tiers do not polarise.
  std::uint32_t hashedChoice(std::uint64_t key, std::uint32_t count) const {
    std::uint64_t mixed = (key ^ seed_) * 0x9E3779B97F4A7C15;
    mixed = (mixed ^ (mixed >> 32)) * 0xBF58476D1CE4E5B9;
    return static_cast<std::uint32_t>((mixed >> 32) * count >> 32);
  }

  // Consecutive destinations take consecutive next hops. Above the leaves, only those that a leaf sends to
  // the same switch are counted.
  std::uint32_t staticChoice(Address destination) const {
    const std::uint32_t number = destination.edge * nics_a_leaf_ + destination.port;
    return number / leaf_uplinks_ * parallel_uplinks_ + number % parallel_uplinks_;
  }

  Routing routing_ = Routing::Ecmp;
  std::uint32_t nics_a_leaf_ = 1, leaf_uplinks_ = 1, parallel_uplinks_ = 1;
  int own_edge_ = -1;
  std::uint64_t seed_ = 0;
  std::vector<std::uint16_t> group_of_edge_;
  std::vector<Group> groups_;
  std::vector<std::uint16_t> ports_;
};

// Shortest paths between switches, on any cabling. Hosts do not forward.
class Routes {
 public:
  // The topology must outlive the routes.
  Routes(const Topology& topology, Routing routing, std::uint64_t seed);

  // What the tables would hold, to refuse a fabric before building them.
  static std::int64_t entryCount(const Topology& topology);

  const ForwardingTable& tableOf(int device) const { return tables_[device - topology_.hosts]; }
  Address addressOf(NicRef nic) const;
  bool connects(NicRef from, NicRef to) const;

  // The ports that a packet leaves by, between NICs that `connects`; one of many if each packet is routed.
  std::vector<PortRef> path(NicRef from, NicRef to, std::uint32_t header_hash) const;

 private:
  void addRoutes(const std::vector<int>& distances);
  void numberDestinations();

  const Topology& topology_;
  std::vector<ForwardingTable> tables_;
};

}  // namespace fabsim

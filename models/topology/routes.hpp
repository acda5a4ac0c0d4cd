#pragma once

#include <cstdint>
#include <optional>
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
  // Switches hash with seeds of their own and a mix that is not linear, so tiers do not polarise.
  std::uint32_t portFor(Address destination, std::uint32_t header_hash) const {
    if (destination.edge == own_edge_) return destination.port;
    const Group group = groups_[group_of_edge_[destination.edge]];
    std::uint64_t mixed = (header_hash ^ seed_) * 0x9E3779B97F4A7C15;
    mixed = (mixed ^ (mixed >> 32)) * 0xBF58476D1CE4E5B9;
    return ports_[group.first + ((mixed >> 32) * group.count >> 32)];
  }

  bool reaches(Address destination) const {
    return destination.edge == own_edge_ || groups_[group_of_edge_[destination.edge]].count > 0;
  }

 private:
  friend class Routes;

  struct Group {
    std::uint32_t first = 0;
    std::uint32_t count = 0;
  };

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
  Routes(const Topology& topology, std::uint64_t seed);

  // What the tables would hold, to refuse a fabric before building them.
  static std::int64_t entryCount(const Topology& topology);

  const ForwardingTable& tableOf(int device) const { return tables_[device - topology_.hosts]; }
  Address addressOf(NicRef nic) const;
  bool connects(NicRef from, NicRef to) const;

  // The ports that a packet leaves by, between NICs that `connects`.
  std::vector<PortRef> path(NicRef from, NicRef to, std::uint32_t header_hash) const;

 private:
  void addRoutes(const std::vector<int>& distances);

  const Topology& topology_;
  std::vector<ForwardingTable> tables_;
};

}  // namespace fabsim

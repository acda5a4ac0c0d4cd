#pragma once

#include <string>
#include <utility>
#include <vector>

#include "scenarios/scenario.hpp"

namespace fabsim {

struct PortRef {
  int device = -1;
  int port = -1;

  bool operator==(const PortRef&) const = default;
  bool operator<(const PortRef& other) const {
    return std::pair(device, port) < std::pair(other.device, other.port);
  }
};

// One end of a cable.
struct Socket {
  PortRef peer;
  Rate speed;
  Length length;

  bool cabled() const { return peer.device >= 0; }
};

struct Device {
  std::string name;
  int tier = 0;               // 0 for hosts, 1 for switches with hosts, and so on upwards
  std::vector<Socket> ports;  // a host's port i is its NIC i
};

// The cabling, whichever way the scenario gave it.
struct Topology {
  int hosts = 0;
  std::vector<Device> devices;  // hosts first, then switches

  bool isHost(int device) const { return device < hosts; }
  const Socket& operator[](PortRef at) const { return devices[at.device].ports[at.port]; }

  template <class Visit>
  void forEachCabledPort(Visit visit) const {
    for (int device = 0; device < std::ssize(devices); ++device) {
      for (int port = 0; port < std::ssize(devices[device].ports); ++port) {
        if (devices[device].ports[port].cabled()) visit(PortRef{device, port});
      }
    }
  }
};

Topology buildTopology(const Scenario& scenario);

// "host3:mlx5_0" for a NIC, "leaf2" for a switch.
std::string describeEnd(const Scenario& scenario, const Topology& topology, PortRef port);

// "leaf2 -> spine0", with the number of the link where there are parallel ones.
std::string describeLink(const Scenario& scenario, const Topology& topology, PortRef from);

}  // namespace fabsim

#pragma once

#include <cstdint>
#include <vector>

#include "models/nccl/environment.hpp"

namespace fabsim::nccl {

// A bit for each port of a NIC whose ports are not bonded. Zero for a NIC that NCCL sees as one port.
using PortSet = std::uint8_t;

// What NCCL sends through: a NIC, or some of its ports.
struct Device {
  int nic = 0;
  PortSet ports = 0;
  Rate speed;
};

// The devices of each of the job's hosts. If NCCL falls back to sockets, or finds its own GID index, this
// changes `environment.transport`.
std::vector<std::vector<Device>> selectDevices(const Scenario& scenario, const Job& job,
                                               Environment& environment, std::vector<Finding>& findings);

}  // namespace fabsim::nccl

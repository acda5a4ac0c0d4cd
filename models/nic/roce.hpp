#pragma once

#include <cstdint>

#include "scenarios/scenario.hpp"

// The header fields of RoCEv2 over IPv4 that decide a packet's route, as Linux's ib_verbs.h has them.
namespace fabsim::roce {

// With a flow label of zero, which NCCL passes, the driver derives it from the two QP numbers.
std::uint16_t udpSourcePort(std::uint32_t local_qpn, std::uint32_t remote_qpn);

// NIC i of host h is 10.i.0.0 + h + 1: a subnet for each rail.
std::uint32_t ipAddress(NicRef nic);

// CRC-32 of the addresses, the protocol and the ports, which is what switches hash.
std::uint32_t headerHash(std::uint32_t source_ip, std::uint32_t destination_ip, std::uint16_t source_port);

}  // namespace fabsim::roce

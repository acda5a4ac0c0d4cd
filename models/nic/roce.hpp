#pragma once

#include <cstdint>

#include "scenarios/scenario.hpp"

// RoCEv2 over IPv4 without a VLAN tag, as Linux's ib_pack.h and ib_verbs.h have it.
namespace fabsim::roce {

// Ethernet 14, IPv4 20, UDP 8, BTH 12, ICRC 4, FCS 4.
inline constexpr std::uint32_t kHeaderBytes = 62;
inline constexpr std::uint32_t kRethBytes = 16;  // on a write's first packet
inline constexpr std::uint32_t kImmediateBytes = 4;
inline constexpr std::uint32_t kAckFrameBytes = kHeaderBytes + 4;

// The BTH pads a payload to whole words.
constexpr std::uint32_t writeFrameBytes(std::uint32_t payload, bool first, bool immediate) {
  return kHeaderBytes + (payload + 3) / 4 * 4 + (first ? kRethBytes : 0) + (immediate ? kImmediateBytes : 0);
}

// With a flow label of zero, which NCCL passes, the driver derives it from the two QP numbers.
std::uint16_t udpSourcePort(std::uint32_t local_qpn, std::uint32_t remote_qpn);

// NIC i of host h is 10.i.0.0 + h + 1: a subnet for each rail.
std::uint32_t ipAddress(NicRef nic);

// CRC-32 of the addresses, the protocol and the ports, which is what switches hash.
std::uint32_t headerHash(std::uint32_t source_ip, std::uint32_t destination_ip, std::uint16_t source_port);

}  // namespace fabsim::roce

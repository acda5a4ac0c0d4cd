#pragma once

#include "scenarios/sections/nic.hpp"

// How a NIC appears to the network: its ports, bond, GIDs and addresses.
namespace fabsim::input {

void readInterface(const Section& section, const NicContext& context, Nic& nic);

// "10.0.0.1"
std::uint32_t readAddress(const Node& dotted);

// Gives an address to each NIC that has none of its own.
void readAddressPlan(const Section& plan, std::vector<Host>& hosts);

}  // namespace fabsim::input

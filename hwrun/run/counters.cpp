#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "hwrun/probe/probe.hpp"
#include "hwrun/run/session.hpp"

namespace fabsim::hwrun {
namespace {

// By machine, NIC and port, on the root.
using CounterTable = std::map<std::pair<std::string, std::pair<std::string, int>>, measured::Counters>;

CounterTable readCounters(World& world, const Inventory& inventory) {
  CounterTable own;
  if (!inventory.own.nics.empty()) usleep(20'000);  // the kernel caches hardware counters for about 10 ms
  for (const inventory::Nic& nic : inventory.own.nics) {
    for (const inventory::Port& port : nic.ports) {
      if (!port.active()) continue;
      measured::Counters& counters = own[{inventory.own.name, {nic.name, port.number}}];
      counters = readPortCounters("", nic.name, port.number);
      counters.merge(readInterfaceCounters(port));
    }
  }
  CounterTable all;
  for (const std::string& bytes : world.gather(encode(own))) all.merge(decode<CounterTable>(bytes));
  world.barrier();
  return all;
}

// The file has all counters. These are the ones that say a fabric is in trouble.
void printTroubles(Log& log) {
  std::map<std::string, std::uint64_t> growth;
  for (const measured::PortCounters& port : log.run().counters) {
    for (const auto& [name, after] : port.after) {
      const auto before = port.before.find(name);
      if (before == port.before.end() || after <= before->second) continue;
      const std::array words{"pause", "discard", "err", "out_of", "cnp", "ecn", "retr", "wait"};
      if (std::ranges::any_of(
              words, [&counter = name](const char* word) { return counter.find(word) != std::string::npos; }))
        growth[name.substr(name.find('/') + 1)] += after - before->second;
    }
  }
  for (const auto& [name, amount] : growth)
    log.print(fmt::format("# All NICs together: {} grew by {}\n", name, amount));
}

}  // namespace

void readCountersBefore(World& world, const Inventory& inventory, Log& log) {
  for (const auto& [port, before] : readCounters(world, inventory))
    log.run().counters.push_back({port.first, port.second.first, port.second.second, before, {}});
}

void readCountersAfter(World& world, const Inventory& inventory, Log& log) {
  CounterTable after = readCounters(world, inventory);
  for (measured::PortCounters& port : log.run().counters)
    port.after = after[{port.host, {port.nic, port.port}}];
  printTroubles(log);
}

}  // namespace fabsim::hwrun

#include <sched.h>

#include <algorithm>

#include "hwrun/probe/probe.hpp"
#include "hwrun/run/session.hpp"
#include "hwrun/system/encoding.hpp"
#include "hwrun/system/files.hpp"
#include "scenarios/format/text.hpp"

namespace fabsim::hwrun {
namespace {

Cores usableCores() {
  Cores cores;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return cores.set();
  for (std::size_t core = 0; core < cores.size(); ++core) cores[core] = CPU_ISSET(core, &allowed);
  return cores;
}

}  // namespace

Inventory gatherInventory(World& world, const std::string& root) {
  Inventory inventory;
  std::string name = readSmallFile(root + "/proc/sys/kernel/hostname");
  if (name.empty()) throw InputError(input::oneLine(root) + "/proc/sys/kernel/hostname: cannot be read");
  for (const std::string& location : world.gather(encode(RankLocation{name, usableCores()})))
    inventory.locations.push_back(decode<RankLocation>(location));
  inventory.locations = decode<std::vector<RankLocation>>(world.broadcast(encode(inventory.locations)));
  std::vector<std::string> machines;
  for (const RankLocation& location : inventory.locations) machines.push_back(location.machine);
  inventory.leads = std::ranges::find(machines, name) - machines.begin() == world.rank();
  world.nameMachines(std::move(machines));

  if (inventory.leads) inventory.own = readSysfs(root);
  if (inventory.leads && root.empty()) askDrivers(inventory.own);
  for (const std::string& json :
       world.gather(inventory.leads ? toJson(inventory::Cluster{{inventory.own}, {}}) : "")) {
    if (!json.empty())
      inventory.hosts.push_back(inventory::parseCluster(json, "another rank's inventory").hosts.at(0));
  }
  return inventory;
}

}  // namespace fabsim::hwrun

#include "hwrun/run/census.hpp"

#include <sched.h>

#include <algorithm>

#include "hwrun/probe/drivers.hpp"
#include "hwrun/probe/sysfs.hpp"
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

Census takeCensus(World& world, const std::string& root) {
  Census census;
  std::string name = readSmallFile(root + "/proc/sys/kernel/hostname");
  if (name.empty()) throw InputError(input::oneLine(root) + "/proc/sys/kernel/hostname: cannot be read");
  for (const std::string& seat : world.gather(encode(Seat{name, usableCores()})))
    census.seats.push_back(decode<Seat>(seat));
  census.seats = decode<std::vector<Seat>>(world.broadcast(encode(census.seats)));
  std::vector<std::string> machines;
  for (const Seat& seat : census.seats) machines.push_back(seat.machine);
  census.leads = std::find(machines.begin(), machines.end(), name) - machines.begin() == world.rank();
  world.nameMachines(std::move(machines));

  if (census.leads) census.own = readSysfs(root);
  if (census.leads && root.empty()) askDrivers(census.own);
  for (const std::string& json :
       world.gather(census.leads ? toJson(inventory::Cluster{{census.own}, {}}) : "")) {
    if (!json.empty())
      census.hosts.push_back(inventory::parseCluster(json, "another rank's inventory").hosts.at(0));
  }
  return census;
}

}  // namespace fabsim::hwrun

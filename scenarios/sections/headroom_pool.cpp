#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "scenarios/equipment/clos_wiring.hpp"
#include "scenarios/sections/fabric.hpp"
#include "scenarios/sections/switches.hpp"

namespace fabsim::input {
namespace {

// Of one switch.
struct Demand {
  std::int64_t ports = 0;
  Bytes bytes;

  void add(std::int64_t count, Bytes each) {
    ports += count;
    bytes += each * count;
  }
};

struct PortNeed {
  const Fabric& fabric;
  Time latency;
  int mtu;

  Bytes operator()(Rate speed, Length cable) const {
    return arrivingAfterPause(fabric, speed, cable, latency, mtu);
  }
};

std::vector<Demand> cabledDemands(const CabledTopology& cabled, const std::vector<Host>& hosts,
                                  const PortNeed& need) {
  std::vector<Demand> demands(cabled.switches.size());
  for (const Cable& cable : cabled.cables) {
    for (const auto& end : {cable.a, cable.b}) {
      if (const auto* at = std::get_if<SwitchRef>(&end))
        demands[at->index].add(1, need(negotiatedSpeed(cable, hosts), cable.length));
    }
  }
  return demands;
}

// Every leaf, then one spine and one core, as those are all alike.
std::vector<Demand> closDemands(const ClosTopology& clos, const std::vector<Host>& hosts,
                                const PortNeed& need) {
  const Bytes uplink = need(need.fabric.speed, need.fabric.uplink_cable);
  const std::int64_t leaves = std::int64_t{clos.pods} * clos.leaves;
  std::vector<Demand> demands(leaves);
  for (Demand& leaf : demands) leaf.add(std::int64_t{clos.spines} * clos.uplinks, uplink);

  forEachLeafPort(clos, hosts, [&](NicRef nic, int /*member*/, int leaf) {
    demands[leaf].add(1, need(hosts[nic.host].nics[nic.nic].speed, need.fabric.host_cable));
  });

  if (clos.spines == 0) return demands;
  demands.emplace_back().add(std::int64_t{clos.leaves} * clos.uplinks, uplink);
  if (clos.cores == 0) return demands;
  const int planes = std::gcd(clos.spines, clos.cores);
  demands.back().add(std::int64_t{clos.core_uplinks} * (clos.cores / planes), uplink);
  demands.emplace_back().add(std::int64_t{clos.core_uplinks} * clos.pods * (clos.spines / planes), uplink);
  return demands;
}

Bytes poolOf(const Switch& switches, const Demand& demand) {
  const std::int64_t groups = demand.ports * static_cast<std::int64_t>(switches.pfc.priorities.count());
  return switches.pfc.headroom_pool.value_or(std::min(switches.pfc.headroom * groups, switches.buffer / 2));
}

}  // namespace

void checkHeadroomPool(const Fabric& fabric, const Switch& switches, const std::vector<Host>& hosts,
                       Findings& findings) {
  const PortNeed need{fabric, switches.latency, largestMtu(hosts)};
  std::vector<Demand> demands;
  if (const auto* clos = std::get_if<ClosTopology>(&fabric.topology))
    demands = closDemands(*clos, hosts, need);
  if (const auto* cabled = std::get_if<CabledTopology>(&fabric.topology))
    demands = cabledDemands(*cabled, hosts, need);

  const auto shortfall = [&](const Demand& demand) { return demand.bytes - poolOf(switches, demand); };
  const auto worst = std::ranges::max_element(demands, {}, shortfall);
  if (worst == demands.end() || shortfall(*worst) <= Bytes(0)) return;
  const Bytes pool = poolOf(switches, *worst);
  const bool is_sum = !switches.pfc.headroom_pool && pool < switches.buffer / 2;
  findings.add(
      {"headroom-oversubscribed", Severity::Warning,
       is_sum ? "fabric.switch.pfc.headroom" : "fabric.switch.pfc.headroom_pool",
       fmt::format("A switch needs {} bytes of headroom if its {} ports pause at once, but its pool has {}, "
                   "so a lossless priority can drop.",
                   worst->bytes.count(), worst->ports, pool.count()),
       is_sum ? "Raise the headroom, or leave it out to have it sized for the cables."
              : "Raise the headroom pool or the switch's buffer, or shorten the cables."});
}

}  // namespace fabsim::input

#include "analysis/path_findings.hpp"

#include <fmt/core.h>

#include "models/run/ways.hpp"

namespace fabsim {
namespace {

class PathCheck {
 public:
  PathCheck(const Cluster& cluster, std::size_t job, const Cluster::Traffic& traffic, const Way& way)
      : cluster_(cluster),
        fabric_(cluster.scenario().fabric),
        traffic_(traffic),
        way_(way),
        sender_(cluster.settingsOf(traffic.from)),
        wire_(encapsulate(fabric_, sender_, cluster.settingsOf(traffic.to), traffic.traffic_class,
                          traffic.transport)),
        collective_(std::holds_alternative<CollectiveJob>(cluster.scenario().jobs[job].work)) {}

  std::vector<Finding> run() {
    checkMtu();
    if (fabric_.type == FabricType::Roce && !traffic_.transport.sockets) checkClass();
    return findings_;
  }

 private:
  // The first switch on any way that fails the test, as it is to be named.
  template <class Test>
  std::optional<std::string> switchWhere(Test test) const {
    const Topology& topology = cluster_.topology();
    if (topology.isHost(topology[way_.out].peer.device)) return std::nullopt;
    if (fabric_.overridden_switches.empty())
      return test(fabric_.switches) ? std::optional("the switches") : std::nullopt;
    for (const int device : cluster_.routes().switchesBetween(way_.out, way_.in)) {
      if (test(cluster_.settingsOfSwitch(device))) return topology.devices[device].name;
    }
    return std::nullopt;
  }

  std::optional<std::string> lossyHop() const {
    for (const NicRef nic : {traffic_.from, traffic_.to}) {
      if (!cluster_.settingsOf(nic).pfc[wire_.priority]) return describeNic(cluster_.scenario(), nic);
    }
    return switchWhere([&](const Switch& settings) { return !settings.pfc.priorities[wire_.priority]; });
  }

  void checkClass() {
    const std::string key = traffic_.key + (collective_ ? ".env.NCCL_IB_TC" : ".tc");
    const int tc = sender_.traffic_class.value_or(traffic_.traffic_class);
    if (tc != traffic_.traffic_class && traffic_.traffic_class != 0) {
      findings_.push_back({"inert", Severity::Warning, key,
                           fmt::format("{} has no effect, because {} sends everything with traffic class {}.",
                                       key, describeNic(cluster_.scenario(), traffic_.from), tc),
                           "Set hosts.nic.traffic_class to off, or to the same class."});
    }
    const std::optional<std::string> hop = lossyHop();
    if (!hop) return;
    const std::string loss = fmt::format("priority {}, which has no PFC on {}: congestion will drop packets.",
                                         wire_.priority, *hop);
    if (gidOf(sender_, traffic_.transport).roce_version == 1) {
      findings_.push_back({"lossy-traffic-class", Severity::Error,
                           traffic_.key + (collective_ ? ".env.NCCL_IB_GID_INDEX" : ".gid_index"),
                           "RoCE v1 has no DSCP, so it travels on " + loss, "Use a GID of RoCE v2."});
      return;
    }
    findings_.push_back(
        {"lossy-traffic-class", Severity::Error, sender_.traffic_class ? "hosts.nic.traffic_class" : key,
         fmt::format("Traffic class {} is DSCP {} and {}", tc, dscpOf(tc), loss),
         "Use a traffic class of 32 times a priority that has PFC on the NICs and on the switches."});
  }

  void checkMtu() {
    const int needed =
        static_cast<int>(wire_.framing.writeBytes(wire_.payload, true, true)) - kEthernetOverhead;
    const std::optional<std::string> hop =
        switchWhere([&](const Switch& settings) { return settings.mtu && *settings.mtu < needed; });
    if (!hop) return;
    findings_.push_back(
        {"switch-mtu", Severity::Error, "fabric.switch.mtu",
         fmt::format("Full packets need an MTU of {}, so {} will drop them, while small messages pass.",
                     needed, *hop),
         "Give the switches at least the NICs' MTU."});
  }

  const Cluster& cluster_;
  const Fabric& fabric_;
  const Cluster::Traffic& traffic_;
  Way way_;
  const Nic& sender_;
  Encapsulation wire_;
  bool collective_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> findingsOnPath(const Cluster& cluster, std::size_t job,
                                    const Cluster::Traffic& traffic) {
  if (cluster.scenario().fabric.type == FabricType::InfiniBand) return {};
  const std::optional<Way> way = chooseWay(cluster, cluster.routes(), {traffic.from}, {traffic.to});
  return way ? PathCheck(cluster, job, traffic, *way).run() : std::vector<Finding>();
}

}  // namespace fabsim

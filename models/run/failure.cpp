#include "models/run/failure.hpp"

#include <fmt/format.h>

namespace fabsim {
namespace {

struct Diagnosis {
  std::string key, cause, fix;
};

Diagnosis diagnose(const Cluster& cluster, PortRef at, const Drop& drop) {
  const Scenario& scenario = cluster.scenario();
  const Topology& topology = cluster.topology();
  const auto nic_key = [&](PortRef nic) { return scenario.hosts[nic.device].nics[nic.port].key; };
  const std::string make_lossless = fmt::format(
      "Send on a priority that has PFC at every hop, or turn PFC on for priority {}.", drop.priority);
  const char* const switch_pfc = "fabric.switch.pfc.priorities";

  if (drop.cause == DropCause::LossyQueue) {
    return {switch_pfc, "the switch has no PFC for it, and its queue was full", make_lossless};
  }
  if (drop.cause == DropCause::NicLossyBuffer) {
    return {nic_key(at) + ".pfc", "the NIC has no PFC for it, and its receive buffer was full",
            make_lossless};
  }
  const PortRef sender = topology[at].peer;
  const bool from_host = topology.isHost(sender.device);
  const PrioritySet obeyed = from_host ? scenario.hosts[sender.device].nics[sender.port].pfc
                                       : scenario.fabric.switches.pfc.priorities;
  if (!obeyed[drop.priority]) {
    return {from_host ? nic_key(sender) + ".pfc" : switch_pfc,
            "the sender has no PFC for it, and ignored the pause", make_lossless};
  }
  if (drop.cause == DropCause::Headroom) {
    return {"fabric.switch.pfc.headroom", "the port's headroom filled before the pause took effect",
            "Raise the headroom, or leave it out to have it sized for the cables."};
  }
  if (drop.cause == DropCause::HeadroomPool) {
    return {"fabric.switch.pfc.headroom_pool",
            "the switch's pool of headroom filled before the pauses took effect",
            "Raise the headroom pool, or the switch's buffer."};
  }
  return {nic_key(at) + ".cable_len", "the NIC's receive buffer filled before its pause took effect",
          fmt::format("Set buffer_size, and a cable_len of at least the cable's {:g} m.",
                      toMetres(topology[at].length))};
}

}  // namespace

Finding dropFailure(Network& network) {
  Drop first{sim::kNever};
  PortRef at;
  for (int device = 0; device < network.deviceCount(); ++device) {
    const std::optional<Drop>& drop = network.device(device).drops().first;
    if (!drop || drop->time >= first.time) continue;
    first = *drop;
    at = {device, drop->ingress_port};
  }
  const Cluster& cluster = network.cluster();
  const Diagnosis diagnosis = diagnose(cluster, at, first);
  const std::string message = fmt::format(
      "A packet of priority {} was dropped at {:.1f} us on arriving over {}: {}. Loss recovery is not "
      "modelled, so the "
      "simulation stopped there.",
      first.priority, toMicroseconds(first.time),
      describeLink(cluster.scenario(), cluster.topology(), cluster.topology()[at].peer), diagnosis.cause);
  return {"packet-drop", Severity::Error, diagnosis.key, message, diagnosis.fix};
}

Finding deadlockFailure(const Cluster& cluster, const std::vector<PortRef>& cycle) {
  std::vector<std::string> links;
  links.reserve(cycle.size());
  for (const PortRef link : cycle)
    links.push_back(describeLink(cluster.scenario(), cluster.topology(), link));
  return {"deadlock", Severity::Error, "fabric.topology",
          fmt::format("PFC deadlock: each of these links is paused until the next one moves: {}.",
                      fmt::join(links, ", ")),
          "Cable the switches so that shortest paths go up and then down, as in a Clos."};
}

Finding horizonFailure() {
  return {
      "too-long", Severity::Error, "jobs.0",
      fmt::format("The job had not finished after {:g} s, which is the longest time that can be simulated.",
                  toMicroseconds(sim::kHorizon) / 1e6),
      "Send less, or faster."};
}

}  // namespace fabsim

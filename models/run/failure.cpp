#include "models/run/failure.hpp"

#include <fmt/format.h>

#include <stdexcept>
#include <tuple>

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
          fmt::format("Write buffer_size, and raise cable_len: to the cable's {:g} m, and past that if "
                      "pause_response or the NIC's latency is long.",
                      toMetres(topology[at].length))};
}

}  // namespace

Finding firstDrop(Network& network) {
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
      "The first packet dropped, at {1:.1f} us, had priority {0} and arrived over {2}: {3}.", first.priority,
      toMicroseconds(first.time),
      describeLink(cluster.scenario(), cluster.topology(), cluster.topology()[at].peer), diagnosis.cause);
  return {"packet-drop", Severity::Warning, diagnosis.key, message, diagnosis.fix};
}

Finding retryFailure(Network& network) {
  const Cluster& cluster = network.cluster();
  const Counters counters = network.counters();
  const std::string cause = counters.drops + counters.corrupted_frames == 0
                                ? "Nothing was lost: its packets were held up for that long"
                                : fmt::format("Full buffers had dropped {} packets, and bit errors {}",
                                              counters.drops, counters.corrupted_frames);
  for (const Network::Connection& connection : network.connections()) {
    for (const auto& [from, to, local] : {std::tuple(connection.from, connection.to, connection.sender),
                                          std::tuple(connection.to, connection.from, connection.receiver)}) {
      const NicDevice& nic = network.host(from.host).nic(from.nic);
      if (nic.failed() != local.index) continue;
      const RetryPolicy& policy = nic.queuePair(local.index).requester.policy();
      const auto name = [&](NicRef end) {
        return describeEnd(cluster.scenario(), cluster.topology(), {end.host, end.nic});
      };
      const char* const consequence =
          connection.job == 0 ? "" : " It was a background job's, so the measurement was abandoned.";
      return {"retries-exhausted", Severity::Error, cluster.scenario().jobs[connection.job].key,
              fmt::format("The connection from {} to {} failed with completion status 12: no acknowledgement "
                          "came in {} x {:.4g} ms. {}.{}",
                          name(from), name(to), policy.retries + 1, toMicroseconds(policy.timeout) / 1e3,
                          cause, consequence),
              "Remove the cause of the loss or delay. A longer timeout or more retries only put the failure "
              "off."};
    }
  }
  throw std::logic_error("the run halted, but no connection had failed");
}

Finding deadlockFailure(const Cluster& cluster, const std::vector<PortRef>& cycle) {
  std::vector<std::string> links;
  links.reserve(cycle.size());
  for (const PortRef link : cycle)
    links.push_back(describeLink(cluster.scenario(), cluster.topology(), link));
  return {"deadlock", Severity::Error, "fabric.topology",
          fmt::format("Deadlock: each of these links is blocked until the next one moves: {}.",
                      fmt::join(links, ", ")),
          "Cable the switches so that shortest paths go up and then down, as in a Clos."};
}

Finding horizonFailure(const Counters& counters) {
  const bool lost = counters.drops + counters.corrupted_frames > 0;
  return {"too-long", Severity::Error, "jobs.0",
          fmt::format(
              "{} after {:g} s, which is the longest time that can be simulated.",
              lost ? "Packets were lost, and the job was still waiting for them" : "The job had not finished",
              toMicroseconds(sim::kHorizon) / 1e6),
          lost ? "Remove the cause of the loss, or shorten the timeout: 0 waits for ever."
               : "Send less, or faster."};
}

}  // namespace fabsim

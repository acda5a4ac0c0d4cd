#include "models/shortcuts/step/disturbances.hpp"

#include <boost/container_hash/hash.hpp>
#include "models/simulation/faults.hpp"

namespace fabsim {

Disturbances::Disturbances(const Cluster& cluster)
    : faults_(cluster.scenario().faults), instants_(instantsOfFaults(cluster.scenario())) {
  const Scenario& scenario = cluster.scenario();
  for (std::size_t fault = 0; fault < scenario.faults.size(); ++fault) {
    for (const PortRef link : cluster.linksOfFault(fault))
      devices_.insert({link.device, cluster.topology()[link].peer.device});
  }
  for (std::size_t job = 0; job < scenario.jobs.size(); ++job) {
    if (const auto* flows = std::get_if<FlowsJob>(&scenario.jobs[job].work))
      addFlows(cluster, job, flows->flows);
  }
}

void Disturbances::addFlows(const Cluster& cluster, std::size_t job, const std::vector<Flow>& flows) {
  const Topology& topology = cluster.topology();
  std::map<PortRef, Time> out, in;
  const auto timeAt = [&](NicRef nic, const Flow& flow) {
    return transferTime(flow.size, topology[topology.portOf(nic)].speed * cluster.settingsOf(nic).ports);
  };
  for (const Flow& flow : flows) {
    const PortRef from = topology.portOf(flow.from), to = topology.portOf(flow.to);
    devices_.insert({from.device, to.device});
    devices_.merge(cluster.routes().switchesBetween(from, to));
    out[from] += timeAt(flow.from, flow);
    in[to] += timeAt(flow.to, flow);
  }
  for (const Flow& flow : flows) {
    senders_.push_back({job, &flow,
                        std::max({2 * out[topology.portOf(flow.from)], 2 * in[topology.portOf(flow.to)],
                                  flow.rate ? transferTime(flow.size, *flow.rate) : Time()})});
  }
}

// A probe is long enough to see such a flow come and go by itself.
bool Disturbances::Sender::isSteady() const {
  return flow->every && *flow->every <= std::max(sending, microseconds(500));
}

Time Disturbances::Sender::intoRound(Time time) const {
  const Time since = time - flow->start;
  return flow->every ? since - *flow->every * (since / *flow->every) : since;
}

std::size_t Disturbances::stateAt(Time time) const {
  auto state = static_cast<std::size_t>(std::distance(instants_.begin(), instants_.upper_bound(time)));
  // Flows with periods of their own meet in too many ways to tell apart by more than their number.
  int periodic = 0;
  for (const Sender& sender : senders_) {
    const bool sends = sender.sendsAt(time);
    periodic += sends && sender.flow->every ? 1 : 0;
    boost::hash_combine(state, sends && !sender.flow->every);
  }
  boost::hash_combine(state, periodic);
  return state;
}

std::optional<Time> Disturbances::nextChange(Time after) const {
  std::optional<Time> next;
  const auto offer = [&](Time time) { next = std::min(next.value_or(time), time); };
  if (const auto instant = instants_.upper_bound(after); instant != instants_.end()) offer(*instant);
  for (const Sender& sender : senders_) {
    if (after < sender.flow->start) {
      offer(sender.flow->start);
    } else if (sender.isSteady()) {
      continue;
    } else if (sender.sendsAt(after)) {
      offer(after - sender.intoRound(after) + sender.sending);
    } else if (sender.flow->every) {
      offer(after - sender.intoRound(after) + *sender.flow->every);
    }
  }
  return next;
}

bool Disturbances::mayStall(Time time) const {
  return instants_.upper_bound(time) != instants_.end() &&
         std::ranges::any_of(faults_, [&](const Fault& fault) {
           return (fault.kind == Fault::Kind::LinkDown || fault.kind == Fault::Kind::NicStalled) &&
                  fault.at <= time && (!fault.duration || time < fault.at + *fault.duration);
         });
}

// A probe stands for all the time that they send, so they do not end within it.
FlowsJob Disturbances::flowsAt(std::size_t job, Time time) const {
  FlowsJob sending;
  for (const Sender& sender : senders_) {
    if (sender.job != job || !sender.sendsAt(time)) continue;
    Flow& flow = sending.flows.emplace_back(*sender.flow);
    flow.start = Time();
    if (!sender.isSteady()) flow.every = Time(1);
  }
  return sending;
}

}  // namespace fabsim

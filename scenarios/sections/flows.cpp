#include <fmt/core.h>

#include "scenarios/format/limits.hpp"
#include "scenarios/sections/host.hpp"
#include "scenarios/sections/jobs.hpp"

namespace fabsim::input {
namespace {

// All but the two ends.
Flow readSettings(const Section& entry, bool measured) {
  Flow flow;
  flow.size = entry.get("size").as<Bytes>();
  flow.traffic_class = entry.get("tc").as<int>();
  flow.transport = {.service_level = entry.get("sl").as<int>(),
                    .timeout = entry.get("timeout").as<int>(),
                    .retry_count = entry.get("retry_cnt").as<int>()};
  if (const Node* row = entry.given("gid_index")) flow.transport.gid_index = row->as<int>();
  if (const Node* gpu = entry.given("gpu")) flow.gpu = gpu->as<int>();
  flow.qps = entry.get("qps").as<int>();
  flow.start = entry.get("start").as<Time>();
  if (const Node* rate = entry.given("rate")) flow.rate = rate->as<Rate>();
  if (const Node* every = entry.given("every")) {
    if (measured) every->refuse("the first job is measured, so it must end; only later jobs may repeat");
    flow.every = every->as<Time>();
  }
  return flow;
}

}  // namespace

FlowsJob FlowReader::read(const std::vector<Section>& entries, bool measured) {
  FlowsJob job;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    Flow flow = readSettings(entries[i], measured);
    flow.entry = static_cast<int>(i);
    expand(entries[i], flow, job.flows);
  }
  return job;
}

void FlowReader::expand(const Section& entry, Flow flow, std::vector<Flow>& flows) {
  entry.refuseBeside("to", {"shift"});
  const Node* shift = entry.given("shift");
  const Node* target = shift != nullptr ? shift : entry.given("to");
  if (target == nullptr) entry.node().refuse("a flow needs either to or shift");

  const std::vector<int> senders = readHostSet(entry.get("from"), cluster_.names);
  std::vector<int> receivers = shift != nullptr ? std::vector{0} : readHostSet(*target, cluster_.names);
  charge(entry.node(), std::ssize(senders) * std::ssize(receivers), flow.qps);

  const Node& nic = entry.get("nic");
  const int count = cluster_.names.size();
  for (const int from : senders) {
    if (shift != nullptr) receivers[0] = ((from + shift->as<int>()) % count + count) % count;
    flow.from = {from, findNic(nic, nic.text, cluster_.hosts[from])};
    for (const int to : receivers) {
      if (to == from) target->refuse(fmt::format("host {} would send to itself", from));
      flow.to = {to, findNic(nic, nic.text, cluster_.hosts[to])};
      for (const int host : {from, to}) {
        if (flow.gpu >= cluster_.hosts[host].gpus)
          entry.get("gpu").refuse(fmt::format("{} has no such GPU", cluster_.hosts[host].name));
      }
      flows.push_back(flow);
    }
  }
}

void FlowReader::charge(const Node& entry, std::int64_t flows, int qps) {
  flows_ += flows;
  queue_pairs_ += flows * qps;
  if (flows_ > kMaxFlows)
    entry.refuse(fmt::format("makes {} flows in all; the limit is {}", flows_, kMaxFlows));
  if (queue_pairs_ > kMaxQueuePairs) {
    entry.refuse(fmt::format("makes {} queue pairs in all; the limit is {}", queue_pairs_, kMaxQueuePairs));
  }
}

}  // namespace fabsim::input

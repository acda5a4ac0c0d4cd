#include "models/run/cluster.hpp"

#include <fmt/core.h>

#include "sim/agenda.hpp"

namespace fabsim {
namespace {

constexpr std::int64_t kMostRouteEntries = std::int64_t{1} << 26;

Topology checkedTopology(const Scenario& scenario) {
  Topology topology = buildTopology(scenario);
  if (topology.devices.size() > sim::kMaxSlots) {
    scenario.source.refuse("fabric.topology", fmt::format("{} hosts and switches, and the limit is {}",
                                                          topology.devices.size(), sim::kMaxSlots));
  }
  if (const std::int64_t entries = Routes::entryCount(topology); entries > kMostRouteEntries) {
    scenario.source.refuse("fabric.topology", fmt::format("switches times leaves is {}, and the limit is {}",
                                                          entries, kMostRouteEntries));
  }
  return topology;
}

}  // namespace

Cluster::Cluster(const Scenario& scenario)
    : scenario_(scenario),
      topology_(checkedTopology(scenario)),
      routes_(topology_, scenario.fabric.routing, scenario.seed) {
  for (int host = 0; host < topology_.hosts; ++host) {
    std::vector<NicLink>& links = nic_links_.emplace_back();
    for (const Nic& nic : scenario.hosts[host].nics) {
      const Socket& socket = topology_[{host, static_cast<int>(links.size())}];
      const Rate speed = socket.cabled() ? socket.speed : nic.speed;
      links.push_back({scenario.fabric.type, speed, mlx5BufferLayout(nic, speed, scenario.source)});
    }
  }
  topology_.forEachCabledPort([&](PortRef port) {
    const Rate speed = topology_[port].speed;
    codings_.try_emplace(speed, scenario, speed);
  });
  for (const Job& job : scenario.jobs) {
    const bool collective = std::holds_alternative<CollectiveJob>(job.work);
    communicators_.push_back(collective ? nccl::makeCommunicator(scenario, job) : nccl::Communicator{});
    checkReachable(communicators_.size() - 1);
  }
}

std::vector<Cluster::Traffic> Cluster::trafficOf(std::size_t job) const {
  const Job& given = scenario_.jobs[job];
  std::vector<Traffic> traffic;
  if (const auto* collective = std::get_if<CollectiveJob>(&given.work)) {
    for (const nccl::Connection& connection : communicators_[job].connections) {
      if (!connection.network) continue;
      const auto [from, to] = nicsOf(*collective, connection, *connection.network);
      traffic.push_back({from, to, collective->traffic_class, given.key});
    }
  } else {
    for (const Flow& flow : std::get<FlowsJob>(given.work).flows) {
      traffic.push_back(
          {flow.from, flow.to, flow.traffic_class, fmt::format("{}.flows.{}", given.key, flow.entry)});
    }
  }
  return traffic;
}

void Cluster::checkReachable(std::size_t job) const {
  for (const Traffic& traffic : trafficOf(job)) {
    if (routes_.connects(traffic.from, traffic.to)) continue;
    const auto name = [&](NicRef nic) { return describeEnd(scenario_, topology_, {nic.host, nic.nic}); };
    scenario_.source.refuse("fabric.topology",
                            fmt::format("{} sends from {} to {}, and no path joins them", traffic.key,
                                        name(traffic.from), name(traffic.to)));
  }
}

Time startOf(const Job& job) {
  if (const auto* collective = std::get_if<CollectiveJob>(&job.work)) return collective->start;
  Time start = sim::kNever;
  for (const Flow& flow : std::get<FlowsJob>(job.work).flows) start = std::min(start, flow.start);
  return start;
}

std::pair<NicRef, NicRef> nicsOf(const CollectiveJob& job, const nccl::Connection& connection,
                                 const nccl::NetworkPath& path) {
  return {{job.hosts[connection.from / job.gpus], path.from_nic},
          {job.hosts[connection.to / job.gpus], path.to_nic}};
}

}  // namespace fabsim

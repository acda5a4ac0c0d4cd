#include "models/nccl/communicator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "models/nccl/candidates.hpp"
#include "models/nccl/channel_search.hpp"
#include "models/nccl/environment.hpp"
#include "models/nccl/wiring.hpp"

namespace fabsim::nccl {
namespace {

// Hosts of one shape share a plan.
using Plans = std::map<HostShape, HostPlan>;

void refuseUnlessModelled(const Scenario& scenario, const Job& job, const Host& host) {
  const auto& work = std::get<CollectiveJob>(job.work);
  if (work.collective > Collective::Reduce || work.type != DataType::Float || work.root != 0 ||
      work.split != Split()) {
    scenario.source.refuse(
        job.key,
        "send and receive, types other than float, roots other than 0 and groups are not modelled yet");
  }
  if (work.gpus > std::min(host.gpus, kMaxGpus)) {
    scenario.source.refuse(job.key + ".gpus", fmt::format("a job can use at most {} GPUs of {}",
                                                          std::min(host.gpus, kMaxGpus), host.name));
  }
  if (work.gpus > 1 && host.gpu.nvlinks == 0) {
    scenario.source.refuse(
        job.key + ".gpus",
        fmt::format("{} has no NVLink, and NCCL over PCIe is not modelled yet; use one GPU a host",
                    host.name));
  }
  if (work.hosts.size() > 1 && host.nics.empty()) {
    scenario.source.refuse(job.key + ".hosts", fmt::format("{} has no NIC", host.name));
  }
}

std::vector<const HostPlan*> planHosts(const Scenario& scenario, const Job& job, Plans& plans) {
  const auto& work = std::get<CollectiveJob>(job.work);
  std::vector<const HostPlan*> hosts;
  for (const int index : work.hosts) {
    const Host& host = scenario.hosts[index];
    refuseUnlessModelled(scenario, job, host);
    const HostShape shape = shapeOf(host, work.gpus, scenario.fabric.type != FabricType::Tcp);
    if (!plans.contains(shape)) plans.emplace(shape, planHost(shape, work.hosts.size() > 1));
    hosts.push_back(&plans.at(shape));
  }
  return hosts;
}

Rules weakerOf(const Rules& a, const Rules& b) {
  return {std::max(a.pattern, b.pattern),
          std::min(a.intra, b.intra),
          std::min(a.inter, b.inter),
          std::max(a.reach, b.reach),
          std::max(a.between_gpus, b.between_gpus),
          a.same_order && b.same_order,
          a.cross_nic || b.cross_nic};
}

Agreement agree(const Plans& plans, int hosts) {
  const auto& [first_shape, first] = *plans.begin();
  Agreement agreement{hosts,
                      first_shape.gpus_used,
                      first.ring.count(),
                      first.ring.rules,
                      first.tree.rules,
                      first_shape.compute_capability,
                      false,
                      first_shape.cpu};
  for (const auto& [shape, plan] : plans) {
    agreement.routes = std::min(agreement.routes, plan.tree.count());
    agreement.ring = weakerOf(agreement.ring, plan.ring.rules);
    agreement.tree = weakerOf(agreement.tree, plan.tree.rules);
    agreement.compute_capability = std::min(agreement.compute_capability, shape.compute_capability);
    if (shape.compute_capability != first_shape.compute_capability) agreement.mixed_gpus = true;
    if (shape.cpu != first_shape.cpu) agreement.cpu.reset();
  }
  return agreement;
}

// Between hosts NVLS needs GPUs that each have a NIC of their own.
int nvlsHeads(const Plans& plans, const Agreement& agreement) {
  int least = agreement.gpus;
  if (agreement.hosts == 1) return least;
  for (const auto& [shape, plan] : plans) {
    std::set<int> heads;
    for (int nic = 0; nic < plan.paths.nics(); ++nic) heads.insert(plan.paths.entryGpus(nic).front());
    least = std::min(least, static_cast<int>(heads.size()));
  }
  return least;
}

// For each channel, the one of the first 2 x routes that it repeats.
std::vector<int> listChannels(const Agreement& agreement, const Environment& environment) {
  std::vector<int> originals(2 * agreement.routes);
  std::iota(originals.begin(), originals.end(), 0);
  const auto repeatUpTo = [&](std::size_t count) {
    for (std::size_t i = 0; originals.size() < count; ++i) originals.push_back(originals[i]);
  };
  const bool few_fast_routes = agreement.ring.intra > 45'000 && originals.size() < 16;
  if (few_fast_routes && agreement.compute_capability >= 90 && agreement.hosts > 1)
    repeatUpTo(2 * originals.size());
  originals.resize(std::min<std::size_t>(originals.size(), environment.max_channels));
  repeatUpTo(environment.min_channels);
  return originals;
}

void warnOfLastResort(const Plans& plans, const Job& job, Communicator& communicator) {
  const auto failed = [](const auto& entry) { return entry.second.tree.last_resort; };
  if (std::none_of(plans.begin(), plans.end(), failed)) return;
  communicator.findings.push_back(
      {"channel-search-fails", Severity::Warning, job.key,
       "NCCL 2.28 finds no tree that fits these hosts and falls back to one route, which its rings must "
       "share. It logs \"Could not find a path for pattern\".",
       "Before Hopper a tree needs two GPUs on the PCIe switch of a NIC: check hosts.gpus_per_pcie_switch "
       "and the NICs' speeds."});
}

void warnOfPathsThroughCpus(const Scenario& scenario, const Job& job, Communicator& communicator) {
  if (scenario.fabric.type == FabricType::Tcp) return;
  const auto staged =
      std::find_if(communicator.connections.begin(), communicator.connections.end(),
                   [](const Connection& each) { return each.network && !each.network->gpudirect; });
  if (staged == communicator.connections.end()) return;
  communicator.findings.push_back(
      {"staging-not-modelled", Severity::Warning, job.key,
       fmt::format(
           "NCCL gives some connections, such as rank {} to rank {} on channel {}, a NIC on another PCIe "
           "switch and copies their data through host memory. That copy is not modelled yet, so the real "
           "job may be slower.",
           staged->from, staged->to, staged->channel),
       "Check hosts.gpus_per_pcie_switch and the job's GPU count. If only trees are affected, NCCL_ALGO=Ring "
       "avoids it."});
}

}  // namespace

Communicator makeCommunicator(const Scenario& scenario, const Job& job) {
  const auto& work = std::get<CollectiveJob>(job.work);
  const Environment environment = readEnvironment(scenario.source, job, scenario.fabric.type);
  Plans plans;
  const std::vector<const HostPlan*> hosts = planHosts(scenario, job, plans);
  const Agreement agreement = agree(plans, static_cast<int>(hosts.size()));
  const Candidates candidates =
      findCandidates(scenario.source, job, environment, agreement, nvlsHeads(plans, agreement));
  const std::vector<int> originals = listChannels(agreement, environment);

  Communicator communicator;
  communicator.ranks = agreement.ranks();
  communicator.channels = static_cast<int>(originals.size());
  communicator.transport = environment.transport;
  communicator.queue_pairs = environment.queue_pairs;
  communicator.splits_data = environment.splits_data;
  communicator.collective = work.collective;
  communicator.simple_buffer = environment.simple_buffer;
  communicator.agreement = agreement;
  communicator.tuner =
      Tuner(agreement, work.collective, communicator.channels, candidates.modelled, environment.protocols);
  if (communicator.ranks > 1) wireChannels(hosts, originals, candidates.modelled, communicator);

  communicator.findings = environment.findings;
  communicator.findings.insert(communicator.findings.end(), candidates.findings.begin(),
                               candidates.findings.end());
  warnOfLastResort(plans, job, communicator);
  warnOfPathsThroughCpus(scenario, job, communicator);
  return communicator;
}

}  // namespace fabsim::nccl

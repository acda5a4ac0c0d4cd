#include <fmt/core.h>

#include <algorithm>

#include "analysis/explain/explanation.hpp"

// What docs/accuracy.md and docs/validation.md cover.
namespace fabsim::explain {
namespace {

constexpr std::size_t kMostHostsMeasured = 10;
constexpr std::array<std::string_view, 4> kGpusMeasured{"V100", "A100", "H100", "B200"};

// Assumed: what takes less of the critical path does not decide the result.
constexpr double kMatters = 0.05;

void addOfGpus(const Cluster& cluster, const NcclJob& job, std::vector<Caveat>& caveats) {
  for (const int host : job.hosts) {
    const std::string& model = cluster.scenario().hosts[host].gpu.model;
    if (std::any_of(kGpusMeasured.begin(), kGpusMeasured.end(),
                    [&](std::string_view known) { return model.starts_with(known); }))
      continue;
    caveats.push_back({"gpu", fmt::format("the GPU {}", model)});
    break;
  }
}

void addOfSockets(const Cluster& cluster, const NcclJob& job, std::vector<Caveat>& caveats) {
  if (cluster.communicator(0).transport.sockets && job.hosts.size() > 1)
    caveats.push_back({"sockets", "sockets between hosts"});
}

void addOfCollective(const Cluster& cluster, const CollectiveJob& job, const SimulationResult& simulation,
                     std::vector<Caveat>& caveats) {
  if (job.hosts.size() > kMostHostsMeasured)
    caveats.push_back(
        {"scale", fmt::format("{} hosts (at most {} were measured)", job.hosts.size(), kMostHostsMeasured)});
  addOfGpus(cluster, job, caveats);
  const Collective collective = job.collective;
  if (collective == Collective::Reduce || collective == Collective::Gather ||
      collective == Collective::Scatter)
    caveats.push_back({"collective", fmt::format("the collective {}", nameOf(collective))});
  addOfSockets(cluster, job, caveats);
  const nccl::Algorithm algorithm = simulation.jobs.front().point.value().algorithm;
  if (algorithm == nccl::Algorithm::CollNetChain || algorithm == nccl::Algorithm::CollNetDirect ||
      (algorithm == nccl::Algorithm::Nvls && cluster.communicator(0).groups.front().agreement.hosts > 1))
    caveats.push_back({"sharp", "SHARP (modelled as a best case)"});
}

}  // namespace

std::vector<Caveat> caveatsOf(const Cluster& cluster, const SimulationResult& simulation) {
  const Scenario& scenario = cluster.scenario();
  const Observations& observed = simulation.observed;
  const CriticalPath& path = observed.critical_path;
  std::vector<Caveat> caveats;
  if (const auto* job = std::get_if<CollectiveJob>(&scenario.jobs.front().work)) {
    addOfCollective(cluster, *job, simulation, caveats);
  } else if (const auto* step = std::get_if<StepJob>(&scenario.jobs.front().work)) {
    caveats.push_back({"step", step->recorded ? "a recorded step's time on another network"
                                              : "the parts of a step (only whole steps were compared)"});
    addOfGpus(cluster, *step, caveats);
    addOfSockets(cluster, *step, caveats);
  } else {
    caveats.push_back({"flows", "plain flows (compared only with published figures)"});
  }
  if (path[Delay::Queues] + path[Delay::Pauses] > kMatters * path.total())
    caveats.push_back({"congestion", "queues, pauses and credits (no measured sweep is known to have any)"});
  if (observed.own.cnps > 0) caveats.push_back({"dcqcn", "DCQCN's rate cuts"});
  if (observed.own.retransmits + observed.own.timeouts > 0)
    caveats.push_back({"loss", "recovery from loss (too kind in published experiments)"});
  if (!scenario.faults.empty()) caveats.push_back({"faults", "faults"});
  if (scenario.jobs.size() > 1) caveats.push_back({"background", "jobs that share a fabric"});
  return caveats;
}

}  // namespace fabsim::explain

#include "analysis/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/explain.hpp"
#include "analysis/path_findings.hpp"

namespace fabsim {
namespace {

void addOnce(std::vector<Finding>& findings, const Finding& finding) {
  const auto same = [&](const Finding& other) { return other.id == finding.id && other.key == finding.key; };
  if (std::none_of(findings.begin(), findings.end(), same)) findings.push_back(finding);
}

void findLate(const char* id, const std::string& key, Time start, const RunResult& result,
              std::vector<Finding>& findings) {
  const auto missed = std::count_if(
      result.simulations.begin(), result.simulations.end(), [&](const SimulationResult& simulation) {
        return start > Time() && simulation.observed.elapsed <= start && !simulation.observed.failure;
      });
  if (missed == 0) return;
  findings.push_back({id, Severity::Warning, key,
                      fmt::format("It starts at {:g} us, and {} of {} simulations had ended by then.",
                                  toMicroseconds(start), missed, result.simulations.size()),
                      "Start it earlier, or give the first job more to do."});
}

// Says when a result rests on the least certain parts of the model.
void findWeakGround(const Scenario& scenario, const RunResult& result, std::vector<Finding>& findings) {
  const Counters total = result.total();
  const bool adaptive = scenario.hosts.front().nics.front().adaptive_timeout.has_value();
  if (scenario.fabric.type == FabricType::Roce && !adaptive && !result.failed() &&
      total.retransmits + total.timeouts > 0) {
    findings.push_back({"full-timeouts", Severity::Warning, "hosts.nic.adaptive_timeout",
                        "A lost tail or retransmission waits out the whole timeout here, so another seed may "
                        "give a very different time. NICs with adaptive retransmission try sooner.",
                        "If your NICs count roce_adp_retrans, set adaptive_timeout to their first timeout."});
  }
  if (std::any_of(result.simulations.begin(), result.simulations.end(),
                  [](const SimulationResult& simulation) { return simulation.observed.own.cnps > 0; })) {
    findings.push_back({"rates-cut", Severity::Info, "hosts.nic.congestion_control",
                        "DCQCN cut the job's rates. How deeply rests on a reading of mlx5's parameters that "
                        "has not been checked on a NIC.",
                        "Compare with congestion_control: none to see its share."});
  }
}

// Settings that are valid, but that another one makes idle.
void findOverruled(const Cluster& cluster, std::vector<Finding>& findings) {
  const Scenario& scenario = cluster.scenario();
  for (const Host& host : scenario.hosts) {
    for (const Nic& nic : host.nics) {
      if (nic.recovery != Recovery::SelectiveRepeat || !nic.accepts_reordering) continue;
      addOnce(findings, {"inert", Severity::Warning, "hosts.nic.recovery",
                         "A receiver that accepts reordering is assumed to send no NAKs, so every loss waits "
                         "for the timeout.",
                         ""});
    }
  }
  for (std::size_t i = 0; i < scenario.jobs.size(); ++i) {
    const auto* job = std::get_if<CollectiveJob>(&scenario.jobs[i].work);
    if (job == nullptr || !job->env.contains("NCCL_IB_TIMEOUT")) continue;
    const Time floor = scenario.hosts[job->hosts.front()].nics.front().min_timeout;
    if (ackTimeout(cluster.communicator(i).transport) >= floor) continue;
    findings.push_back({"inert", Severity::Warning, scenario.jobs[i].key + ".env.NCCL_IB_TIMEOUT",
                        fmt::format("It is below the firmware's floor of {:g} ms, which applies instead.",
                                    toMicroseconds(floor) / 1e3),
                        ""});
  }
}

}  // namespace

std::string_view nameOf(Severity severity) {
  if (severity == Severity::Error) return "error";
  return severity == Severity::Warning ? "warning" : "info";
}

std::vector<Finding> findingsOf(const Cluster& cluster) {
  const Scenario& scenario = cluster.scenario();
  std::vector<Finding> findings = scenario.findings;
  findOverruled(cluster, findings);
  for (std::size_t job = 0; job < scenario.jobs.size(); ++job) {
    const std::vector<Finding>& of_nccl = cluster.communicator(job).findings;
    findings.insert(findings.end(), of_nccl.begin(), of_nccl.end());
    for (const Cluster::Traffic& traffic : cluster.trafficOf(job)) {
      for (const Finding& finding : findingsOnPath(cluster, job, traffic)) addOnce(findings, finding);
    }
  }
  return findings;
}

std::vector<Finding> findingsOf(const Cluster& cluster, const RunResult& result) {
  std::vector<Finding> findings = findingsOf(cluster);
  findWeakGround(cluster.scenario(), result, findings);
  const std::vector<Job>& jobs = cluster.scenario().jobs;
  for (std::size_t job = 1; job < jobs.size(); ++job)
    findLate("late-background", jobs[job].key, startOf(jobs[job]), result, findings);
  const std::vector<Fault>& faults = cluster.scenario().faults;
  for (std::size_t i = 0; i < faults.size(); ++i)
    findLate("late-fault", fmt::format("faults.{}.at", i), faults[i].at, result, findings);
  for (const SimulationResult& simulation : result.simulations) {
    if (simulation.telemetry.series_cut) {
      addOnce(findings, {"series-cut", Severity::Warning, "--series",
                         fmt::format("A time series stops after {} rows.", Sampler::kMostSamples),
                         "Lengthen --interval."});
    }
    std::vector<std::optional<Finding>> own{simulation.observed.failure, simulation.observed.first_drop};
    if (simulation.shortcuts.missedCongestion()) {
      own.emplace_back(Finding{
          "fast-under-congestion", Severity::Warning, "--fidelity",
          fmt::format(
              "{}, but whole messages know no pauses, credits, marks or loss, so the time may be far off.",
              *simulation.shortcuts.obstacle),
          "Use --fidelity auto."});
    }
    own.insert(own.end(), simulation.observed.incidents.begin(), simulation.observed.incidents.end());
    for (std::optional<Finding>& finding : own) {
      if (!finding) continue;
      if (const std::optional<Point>& point = simulation.jobs.front().point) {
        finding->message = fmt::format("Size {}: {}", describeSize(point->size), finding->message);
      }
      addOnce(findings, *finding);
    }
  }
  return findings;
}

}  // namespace fabsim

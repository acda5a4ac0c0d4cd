#include "scenarios/sections/unused.hpp"

#include <algorithm>

namespace fabsim::input {
namespace {

void noteAll(const Section& section, const Words& names, std::string_view because, Findings& findings) {
  for (const std::string_view name : names) findings.inert(section.changed(name), because);
}

void noteRdmaSettings(const Section& root, Findings& findings) {
  constexpr std::string_view kBecause = "it is for RDMA, and the fabric is tcp";
  const Section hosts = root.section("hosts");
  noteAll(hosts, {"gpudirect", "acs", "cpu_peer_GBps"}, kBecause, findings);
  noteAll(hosts.section("nic"), {"recovery", "min_timeout", "adaptive_timeout"}, kBecause, findings);
  findings.inert(root.section("fabric").section("switch").changedFrom("ecn", "false"),
                 "sockets are taken not to use ECN");
  for (const Section& job : root.items("jobs")) {
    if (job.given("flows") == nullptr) continue;
    for (const Section& flow : job.items("flows"))
      noteAll(flow, {"tc", "timeout", "retry_cnt", "gid_index"}, kBecause, findings);
  }
}

bool usesGpus(const Job& job) {
  const auto* plain = std::get_if<FlowsJob>(&job.work);
  return plain == nullptr ||
         std::any_of(plain->flows.begin(), plain->flows.end(), [](const Flow& flow) { return flow.gpu; });
}

}  // namespace

void noteUnusedSettings(const Section& root, const Scenario& scenario, Findings& findings) {
  const Section hosts = root.section("hosts");
  const std::vector<Job>& jobs = scenario.jobs;
  const auto is_flows = [](const Job& job) { return std::holds_alternative<FlowsJob>(job.work); };
  if (scenario.fabric.type == FabricType::Tcp) {
    noteRdmaSettings(root, findings);
  } else if (std::all_of(jobs.begin(), jobs.end(), is_flows)) {
    noteAll(hosts.section("tcp"), {"thread_GBps", "latency", "window"}, "no job uses sockets", findings);
    if (std::none_of(jobs.begin(), jobs.end(), usesGpus))
      noteAll(hosts, {"gpudirect", "acs", "cpu_peer_GBps"}, "no flow has a gpu", findings);
  }
  const Node* bond = hosts.section("nic").given("bond");
  if (bond != nullptr && bond->isMap() && !std::holds_alternative<ClosTopology>(scenario.fabric.topology))
    findings.inert(hosts.section("nic").section("bond").changed("leaves"), "the topology gives the cabling");
}

}  // namespace fabsim::input

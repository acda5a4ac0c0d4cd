#include "scenarios/import/hosts/draft.hpp"

#include <cstring>
#include <set>

#include "scenarios/format/spelling.hpp"
#include "scenarios/format/text.hpp"

namespace fabsim::importer {
namespace {

std::string block(const std::string& indent, const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += indent + input::oneLine(line) + "\n";
  return text;
}

// What every run had, so that the scenario's job is run as theirs were.
std::vector<std::string> jobLinesOf(const std::vector<Sweep>& runs, Draft& draft) {
  std::vector<std::string> lines{"- collective: all_reduce", "  sizes: {from: 8, to: 128M, factor: 2}"};
  std::map<std::pair<std::string, std::string>, std::size_t> variables;
  std::set<std::string> versions, differing;
  for (const Sweep& run : runs) {
    if (!run.nccl_version.empty()) versions.insert(run.nccl_version);
    for (const auto& variable : run.env) {
      if (variable.first != "NCCL_SOCKET_IFNAME") ++variables[variable];
    }
  }
  if (versions.size() == 1) lines.push_back("  nccl_version: " + yamlText(*versions.begin()));
  if (versions.size() > 1) differing.insert("nccl_version");
  std::vector<std::string> env;
  for (const auto& [variable, uses] : variables) {
    if (uses == runs.size()) {
      env.push_back(yamlText(variable.first) + ": " + yamlText(variable.second));
    } else {
      differing.insert(variable.first);
    }
  }
  if (!env.empty()) lines.push_back(fmt::format("  env: {{{}}}", fmt::join(env, ", ")));
  if (!differing.empty())
    draft.remarks.push_back("Left out of the job, since the logs differ in them: " +
                            someOf({differing.begin(), differing.end()}) + ".");
  return lines;
}

}  // namespace

bool naturallyBefore(const std::string& a, const std::string& b) {
  return strverscmp(a.c_str(), b.c_str()) < 0;
}

std::vector<std::string> linesOf(const std::vector<DraftNic>& nics) {
  std::vector<std::string> lines{"nics:"};
  for (const DraftNic& nic : nics) {
    std::string line = "  - {name: " + yamlText(nic.name);
    for (const auto& [key, value] : nic.keys) line += fmt::format(", {}: {}", key, value);
    lines.push_back(line + "}");
  }
  return lines;
}

std::string scenarioOf(const HostListings& hosts) {
  const Listings& listings = hosts.at("");
  Draft draft = draftHosts(hosts);
  if (listings.cabling) draftCabling(*listings.cabling, draft);
  const std::vector<std::string> job = jobLinesOf(listings.runs, draft);

  std::string text =
      "# Made by fabsim import. Check each line marked ASSUMED; `fabsim resolve` shows the defaults.\n";
  text += block("# ", draft.remarks);
  text += "hosts:\n" + block("  ", draft.host_lines);
  if (!draft.nics.empty()) text += block("  ", linesOf(draft.nics));
  if (!draft.shared.empty()) text += "  nic:\n";
  for (const auto& [key, value] : draft.shared) text += fmt::format("    {}: {}\n", key, value);
  text += block("  ", draft.override_lines);

  const std::string unknown = "  # ASSUMED; ibstat tells";
  text +=
      fmt::format("fabric:\n  type: {}\n  speed: {}\n", draft.type.empty() ? "roce" + unknown : draft.type,
                  draft.gbps ? speedText(*draft.gbps) : "200G" + unknown);
  if (!draft.topology_lines.empty()) text += "  topology:\n" + block("    ", draft.topology_lines);
  return text + "jobs:  # ASSUMED\n" + block("  ", job);
}

}  // namespace fabsim::importer

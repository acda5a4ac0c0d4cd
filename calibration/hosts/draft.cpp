#include "calibration/hosts/draft.hpp"

#include "calibration/spelling.hpp"
#include "scenarios/format/text.hpp"

namespace fabsim::calibration {
namespace {

std::string block(const std::string& indent, const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += indent + input::oneLine(line) + "\n";
  return text;
}

}  // namespace

std::vector<std::string> linesOf(const std::vector<DraftNic>& nics) {
  std::vector<std::string> lines{"nics:"};
  for (const DraftNic& nic : nics) {
    std::string line = "  - {name: " + yamlText(nic.name);
    for (const auto& [key, value] : nic.keys) line += fmt::format(", {}: {}", key, value);
    lines.push_back(line + "}");
  }
  return lines;
}

std::string scenarioOf(const Listings& listings) {
  Draft draft;
  if (listings.cabling) draft.type = "infiniband";
  draftNics(listings, draft);
  if (listings.qos) draftQos(*listings.qos, draft);
  draftGpus(listings, draft);
  if (listings.cabling) {
    draftCabling(*listings.cabling, draft);
  } else {
    draft.host_lines.insert(draft.host_lines.begin(), listings.hosts
                                                          ? fmt::format("count: {}", *listings.hosts)
                                                          : "count: 2  # ASSUMED");
  }

  std::string text =
      "# Made by fabsim import. Check each line marked ASSUMED; `fabsim resolve` shows the defaults.\n";
  text += block("# ", draft.remarks) + block("# ", listings.notes);
  text += "hosts:\n" + block("  ", draft.host_lines);
  if (!draft.nics.empty()) text += block("  ", linesOf(draft.nics));
  if (!draft.shared.empty()) text += "  nic:\n";
  for (const auto& [key, value] : draft.shared) text += fmt::format("    {}: {}\n", key, value);

  const std::string unknown = "  # ASSUMED; ibstat tells";
  text +=
      fmt::format("fabric:\n  type: {}\n  speed: {}\n", draft.type.empty() ? "roce" + unknown : draft.type,
                  draft.gbps ? speedText(*draft.gbps) : "200G" + unknown);
  if (!draft.topology_lines.empty()) text += "  topology:\n" + block("    ", draft.topology_lines);
  return text + "jobs:  # ASSUMED\n  - collective: all_reduce\n    sizes: {from: 8, to: 128M, factor: 2}\n";
}

}  // namespace fabsim::calibration

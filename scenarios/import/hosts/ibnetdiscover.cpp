#include <algorithm>

#include "scenarios/format/text.hpp"
#include "scenarios/import/hosts/listings.hpp"
#include "scenarios/import/pattern.hpp"

namespace fabsim::importer {
namespace {

// An id is a letter for the node's kind, and its GUID.
Cabling::Node& nodeOf(Cabling& cabling, const std::string& id) {
  using Kind = Cabling::Node::Kind;
  Cabling::Node& node = cabling.nodes[id];
  node.kind = id[0] == 's' ? Kind::Switch : id[0] == 'h' ? Kind::Adapter : Kind::Router;
  return node;
}

}  // namespace

std::optional<double> dataGbps(int lanes, const std::string& generation) {
  // 8b/10b up to QDR, then 64b/66b.
  static const std::map<std::string, double> lane_gbps{{"SDR", 2},    {"DDR", 4},     {"QDR", 8},
                                                       {"FDR10", 10}, {"FDR", 13.64}, {"EDR", 25},
                                                       {"HDR", 50},   {"NDR", 100},   {"XDR", 200}};
  const auto found = lane_gbps.find(input::uppered(generation));
  if (found == lane_gbps.end()) return std::nullopt;
  return lanes * found->second;
}

void readCabling(Source& source, Listings& listings) {
  static const Pattern frame(
      R"(^(?:(?:vendid|devid|sysimgguid|switchguid|caguid|rtguid)=|#\s*(?:$|Topology file|Initiated from)|(?:Non-)?Chassis\b))");
  static const Pattern record(R"re(^(?:Switch|Ca|Rt)\s+\d+\s+"([SHR]-[\da-f]+)"(?:\s*#\s*"(.*)")?)re");
  static const Pattern link(
      R"re(^\[(\d{1,4})\][^"]*"([SHR]-[\da-f]+)"\[(\d{1,4})\][^#]*(?:#[^"]*(?:"(.*)")?.*?\s(\d{1,2})x(\w+))?)re");
  std::string open;
  for (Line& line : source.lines) {
    if (line.read) continue;
    if (const Match head = record.find(line.text)) {
      open = input::lowered(head[1]);
      listings.claim(head[1] + " in ibnetdiscover", source, line);
      Cabling::Node& node = nodeOf(listings.cabling ? *listings.cabling : listings.cabling.emplace(), open);
      node.has_record = true;
      if (!head[2].empty()) node.description = head[2];
    } else if (const Match port = link.find(line.text)) {
      if (open.empty()) source.refuse(line, "a link comes before the Switch or Ca that it belongs to");
      const auto gbps = port[5].empty() ? std::nullopt : dataGbps(port.integer(5), port[6]);
      if (!gbps) source.refuse(line, "the link does not end in a known width and speed, such as 4xHDR");
      const Cabling::End near{open, port.integer(1)}, far{input::lowered(port[2]), port.integer(3)};
      Cabling::Node& peer = nodeOf(*listings.cabling, far.first);
      if (peer.description.empty()) peer.description = port[4];
      listings.cabling->link_gbps[std::minmax(near, far)] = *gbps;
    } else if (!frame.find(line.text)) {
      continue;
    }
    line.read = true;
  }
}

}  // namespace fabsim::importer

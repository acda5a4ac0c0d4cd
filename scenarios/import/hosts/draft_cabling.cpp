#include <set>
#include <tuple>

#include "scenarios/format/spelling.hpp"
#include "scenarios/format/text.hpp"
#include "scenarios/import/hosts/draft.hpp"
#include "scenarios/import/pattern.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim::importer {
namespace {

using NodeKind = Cabling::Node::Kind;

struct NaturalOrder {
  bool operator()(const std::string& a, const std::string& b) const { return naturallyBefore(a, b); }
};

// A job's `hosts: 0-1` should be node1 and node2, and not node10.
template <class Value>
using ByName = std::map<std::string, Value, NaturalOrder>;

class CablingDrafter {
 public:
  CablingDrafter(const Cabling& cabling, Draft& draft) : cabling_(cabling), draft_(draft) {}

  void write() {
    for (const auto& [ends, gbps] : cabling_.link_gbps) {
      link_speeds_[ends.first.first].push_back(gbps);
      link_speeds_[ends.second.first].push_back(gbps);
    }
    nameAdapters();
    nameSwitches();
    writeHosts();
    writeLinks();
    remark("Left out, as routers, SHARP's nodes, or adapters without a link", left_out_);
    remark("These adapters' descriptions name no host, so each is a host of its own", nameless_);
    std::vector<std::string> unrecorded;
    for (const auto& [id, node] : cabling_.nodes) {
      if (!node.has_record) unrecorded.push_back(node.description.empty() ? id : node.description);
    }
    remark("The listing seems cut short, and links may be missing. It has no record of", unrecorded);
    draft_.remarks.emplace_back(
        "Every adapter is taken for a GPU host's, and the cables' lengths are assumed.");
  }

 private:
  void remark(const std::string& text, const std::vector<std::string>& names) {
    if (!names.empty()) draft_.remarks.push_back(text + ": " + someOf(names) + ".");
  }

  // rdma-ndd describes an adapter as "HOST DEVICE". Until it has run, firmware gives the card's model.
  void nameAdapters() {
    static const Pattern described(R"(^\s*([\w.-]+)(?:\s+([\w.-]+))?\s*$)");
    static const Pattern sharp("Aggregation Node");
    std::map<double, int> speeds;
    for (const auto& [id, node] : cabling_.nodes) {
      if (node.kind == NodeKind::Switch) continue;
      if (node.kind == NodeKind::Router || sharp.find(node.description) || !link_speeds_.contains(id)) {
        left_out_.push_back(id);
        continue;
      }
      const Match words = described.find(node.description);
      std::string host = words ? words[1] : id;
      const std::string nic = words && !words[2].empty() ? words[2] : "mlx5_0";
      if (input::digitsValue(host)) host = "host" + host;
      if (hosts_[host].contains(nic)) host = id;
      if (host == id) nameless_.push_back(id);
      hosts_[host][nic] = id;
      taken_.insert(input::lowered(host));
      ends_[id] = host + ":" + nic;
      for (const double gbps : link_speeds_.at(id)) ++speeds[gbps];
    }
    if (speeds.empty()) throw InputError("the listing of ibnetdiscover has no link to a host");
    draft_.gbps = commonest(speeds);
  }

  // A managed switch is "MF0;NAME:MODEL/U1". Unmanaged ones all have their model for a description.
  void nameSwitches() {
    static const Pattern described(R"(^(?:MF\d+;([a-z][\w.-]*):.*|([a-z][\w.-]*))$)");
    std::map<std::string, std::vector<std::string>> ids_by_name;
    for (const auto& [id, node] : cabling_.nodes) {
      const Match name = described.find(node.description);
      if (node.kind == NodeKind::Switch)
        ids_by_name[name ? input::lowered(name[1] + name[2]) : id].push_back(id);
    }
    for (const auto& [name, ids] : ids_by_name) {
      for (const std::string& id : ids) {
        ends_[id] = ids.size() == 1 && !taken_.contains(name) ? name : id;
        switches_.push_back(yamlText(ends_[id]));
      }
    }
  }

  // The other listings are of one host, and tell where its NICs of the same names sit.
  std::vector<DraftNic> nicsOf(const ByName<std::string>& adapters) {
    std::vector<DraftNic> nics;
    for (const auto& [name, id] : adapters) {
      DraftNic& nic = nics.emplace_back(DraftNic{name, {}});
      for (const DraftNic& local : draft_.nics) {
        if (local.name == name) nic.keys = local.keys;
      }
      for (const char* key : {"network", "speed", "ports"}) nic.keys.erase(key);
      const std::vector<double>& speeds = link_speeds_.at(id);
      const double fastest = *std::ranges::max_element(speeds);
      if (fastest != draft_.gbps) nic.keys["speed"] = speedText(fastest);
      if (speeds.size() > 1) nic.keys["ports"] = std::to_string(speeds.size());
      cabled_names_.insert(name);
    }
    return nics;
  }

  void writeHosts() {
    using Lines = std::vector<std::string>;
    Lines names;
    std::map<Lines, Lines> kinds;
    std::map<Lines, int> votes;
    for (const auto& [host, adapters] : hosts_) {
      const Lines kind = linesOf(nicsOf(adapters));
      kinds[kind].push_back(names.emplace_back(yamlText(host)));
      ++votes[kind];
    }
    Lines& lines = draft_.host_lines;
    lines.insert(lines.begin(), "names: " + listText(names));
    const Lines usual = commonest(votes);
    lines.insert(lines.end(), usual.begin(), usual.end());
    kinds.erase(usual);
    if (!kinds.empty()) lines.emplace_back("overrides:");
    for (const auto& [kind, members] : kinds) {
      lines.push_back("  - hosts: " + listText(members));
      for (const std::string& line : kind) lines.push_back("    " + line);
    }

    Lines uncabled;
    for (const DraftNic& local : draft_.nics) {
      if (!cabled_names_.contains(local.name)) uncabled.push_back(local.name);
    }
    remark("Left out, since no adapter of ibnetdiscover has the name", uncabled);
    draft_.nics.clear();
  }

  void writeLinks() {
    std::map<std::tuple<std::string, std::string, double>, int> bundles;
    for (const auto& [ends, gbps] : cabling_.link_gbps) {
      const auto a = ends_.find(ends.first.first), b = ends_.find(ends.second.first);
      if (a == ends_.end() || b == ends_.end()) continue;
      if (a == b) {
        draft_.remarks.push_back("Left out: a link from " + a->second + " to itself.");
      } else {
        ++bundles[{a->second, b->second, gbps}];
      }
    }
    std::vector<std::string>& lines = draft_.topology_lines;
    if (!switches_.empty()) lines.push_back("switches: " + listText(switches_));
    lines.emplace_back("links:");
    for (const auto& [link, count] : bundles) {
      const auto& [a, b, gbps] = link;
      const std::string between = listText(std::vector{yamlText(a), yamlText(b)});
      const std::string more = (gbps == draft_.gbps ? "" : ", speed: " + speedText(gbps)) +
                               (count == 1 ? "" : fmt::format(", count: {}", count));
      lines.push_back("  - " + (more.empty() ? between : fmt::format("{{between: {}{}}}", between, more)));
    }
  }

  const Cabling& cabling_;
  Draft& draft_;
  std::map<std::string, std::vector<double>> link_speeds_;  // by node
  ByName<ByName<std::string>> hosts_;                       // each NIC's node
  std::map<std::string, std::string> ends_;                 // each node, as a link names it
  std::set<std::string> taken_, cabled_names_;
  std::vector<std::string> switches_, left_out_, nameless_;
};

}  // namespace

void draftCabling(const Cabling& cabling, Draft& draft) { CablingDrafter(cabling, draft).write(); }

}  // namespace fabsim::importer

#include <map>
#include <numeric>
#include <set>

#include "analysis/report/html/page.hpp"

namespace fabsim::html {
namespace {

// Gathers cables that carry alike. In each direction, the busiest of them is the one that was simulated.
class StandInFinder {
 public:
  StandInFinder(const Cluster& cluster, const Survey& survey)
      : cluster_(cluster),
        topology_(cluster.topology()),
        uses_(survey.links),
        first_alike_(topology_.devices.size()) {
    topology_.forEachCabledPort([&](PortRef at) {
      link_of_[at] = stand_ins_.size();
      stand_ins_.emplace_back(stand_ins_.size());
    });
    std::iota(first_alike_.begin(), first_alike_.end(), 0);
  }

  // The NICs that the job uses in a host are alike, and so are their leaves. One rail may leave a host by
  // another NIC than it came in by.
  void unfoldRails() {
    std::map<int, std::set<PortRef>> used;
    for (const Cluster::Traffic& traffic : cluster_.trafficOf(0)) {
      for (const NicRef nic : {traffic.from, traffic.to}) {
        for (int member = 0; member < cluster_.settingsOf(nic).ports; ++member)
          used[nic.host].insert(topology_.portOf(nic, member));
      }
    }
    for (const auto& [host, ports] : used) {
      showAlike(ports);
      for (const PortRef at : ports)
        first_alike_[topology_[at].peer.device] = topology_[*ports.begin()].peer.device;
    }
  }

  // Of the links up from a switch, one carried an even share of its packets, and so did one of those down.
  void spreadOverUplinks() {
    std::map<int, std::set<PortRef>> uplinks;
    // Devices are numbered tier by tier, so a switch's likeness is known before its turn.
    topology_.forEachCabledPort([&](PortRef at) {
      const int above = topology_[at].peer.device;
      if (topology_.isHost(at.device) || topology_.devices[above].tier <= topology_.devices[at.device].tier)
        return;
      std::set<PortRef>& alike = uplinks[first_alike_[at.device]];
      alike.insert(at);
      first_alike_[above] = first_alike_[topology_[*alike.begin()].peer.device];
    });
    for (const auto& [device, ports] : uplinks) showAlike(ports);
  }

  void forgetUplinksUpTo(float load) {
    topology_.forEachCabledPort([&](PortRef at) {
      if (!topology_.isHost(at.device) && !topology_.isHost(topology_[at].peer.device) && loadOf(at) <= load)
        stand_ins_[link_of_[at]].reset();
    });
  }

  std::vector<std::optional<std::size_t>> take() { return std::move(stand_ins_); }

 private:
  float loadOf(PortRef at) const { return uses_[link_of_.at(at)].load; }

  void showAlike(const std::set<PortRef>& lower_ends) {
    PortRef up = *lower_ends.begin(), down = topology_[up].peer;
    for (const PortRef at : lower_ends) {
      if (loadOf(at) > loadOf(up)) up = at;
      if (loadOf(topology_[at].peer) > loadOf(down)) down = topology_[at].peer;
    }
    for (const PortRef at : lower_ends) {
      stand_ins_[link_of_[at]] = link_of_[up];
      stand_ins_[link_of_[topology_[at].peer]] = link_of_[down];
    }
  }

  const Cluster& cluster_;
  const Topology& topology_;
  const std::vector<LinkUse>& uses_;
  std::vector<int> first_alike_;  // for each switch
  std::map<PortRef, std::size_t> link_of_;
  std::vector<std::optional<std::size_t>> stand_ins_;
};

}  // namespace

std::vector<std::optional<std::size_t>> standIns(const Cluster& cluster, const SimulationResult& simulation) {
  // InfiniBand spreads only large messages. Where both kinds count, no link shows the truth.
  constexpr double kNegligible = 0.01;
  const double spread = simulation.telemetry.survey.spread_share;
  const bool folded = simulation.shortcuts.rails > 1;
  StandInFinder finder(cluster, simulation.telemetry.survey);
  if (folded) finder.unfoldRails();
  if (spread > 1 - kNegligible) {
    finder.spreadOverUplinks();
  } else if (spread > kNegligible || simulation.shortcuts.shared_load > 0) {
    finder.forgetUplinksUpTo(1);
  } else if (folded) {
    finder.forgetUplinksUpTo(0);  // the other rails cross links of their own, and no simulation says which
  }
  return finder.take();
}

}  // namespace fabsim::html

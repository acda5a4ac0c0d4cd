#include <fmt/format.h>

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/depth_first_search.hpp>

#include "analysis/check/usage.hpp"

// Cyclic buffer dependencies: links that can each be paused, or out of credits, until the next one moves.
namespace fabsim::check {
namespace {

// Routes are worked out anew for each set of failed links. This is about five seconds' worth of entries.
constexpr std::int64_t kMostRouteEntriesToTry = std::int64_t{1} << 23;

using WaitGraph = boost::compressed_sparse_row_graph<boost::directedS>;

// Keeps the first cycle that the search closes.
struct CycleFinder : boost::default_dfs_visitor {
  std::vector<std::size_t>& stack;
  std::vector<std::size_t>& cycle;

  // NOLINTBEGIN(readability-identifier-naming): Boost.Graph's names
  void discover_vertex(std::size_t vertex, const WaitGraph& /*graph*/) const { stack.push_back(vertex); }
  void finish_vertex(std::size_t /*vertex*/, const WaitGraph& /*graph*/) const { stack.pop_back(); }
  void back_edge(WaitGraph::edge_descriptor edge, const WaitGraph& graph) const {
    if (cycle.empty()) cycle.assign(std::ranges::find(stack, target(edge, graph)), stack.end());
  }
  // NOLINTEND(readability-identifier-naming)
};

bool holdsBack(const Usage& usage, PortRef link, int priority) {
  const auto has_pfc = [&](int device) {
    return usage.cluster.settingsOfSwitch(device).pfc.priorities[priority];
  };
  return usage.scenario.fabric.type == FabricType::InfiniBand ||
         (has_pfc(link.device) && has_pfc(usage.topology[link].peer.device));
}

std::vector<PortRef> cycleUnder(const Usage& usage, const Routes& routes) {
  std::map<std::pair<PortRef, int>, std::size_t> numbers;
  std::vector<PortRef> links;
  const auto number_of = [&](PortRef link, int priority) {
    const auto known = numbers.try_emplace({link, priority}, links.size());
    if (known.second) links.push_back(link);
    return known.first->second;
  };
  std::vector<std::pair<std::size_t, std::size_t>> waits;
  for (const Turn& turn : usage.turnsUnder(routes)) {
    if (!holdsBack(usage, turn.link, turn.priority)) continue;
    const std::size_t from = number_of(turn.link, turn.priority);
    for (const int port : turn.onwards)
      waits.emplace_back(from, number_of({usage.topology[turn.link].peer.device, port}, turn.priority));
  }
  if (waits.empty()) return {};
  const WaitGraph graph(boost::edges_are_unsorted_multi_pass, waits.begin(), waits.end(), links.size());
  std::vector<std::size_t> stack, found;
  std::vector<boost::default_color_type> colours(links.size());
  boost::depth_first_search(graph, CycleFinder{{}, stack, found}, colours.data());
  std::vector<PortRef> cycle;
  cycle.reserve(found.size());
  for (const std::size_t vertex : found) cycle.push_back(links[vertex]);
  return cycle;
}

void reportCycle(const Usage& usage, const std::vector<PortRef>& cycle, const std::string& key,
                 Report& report) {
  constexpr std::size_t kMostNamed = 12;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(cycle.size(), kMostNamed); ++i)
    names.push_back(usage.nameOf(cycle[i]));
  if (cycle.size() > kMostNamed) names.push_back(fmt::format("and {} more", cycle.size() - kMostNamed));
  const bool watched = std::ranges::any_of(cycle, [&](PortRef link) {
    return usage.cluster.settingsOfSwitch(link.device).pfc.watchdog.has_value();
  });
  const bool always = key == "fabric.topology";
  report.offer("buffer-cycle", key, 0, [&] {
    return Report::Text{
        watched ? Severity::Warning : Severity::Error,
        fmt::format("{} each of these links can wait for the next: {}. Under load they can deadlock{}.",
                    always ? "On the jobs' routes" : "Once routes avoid the links that are down,",
                    fmt::join(names, ", "), watched ? ", until a watchdog drops their packets" : " for good"),
        fmt::format("{} so that shortest paths go up and then down, as in a whole Clos.{}",
                    always ? "Cable the switches" : "Drain the leaves that lost links, or add spines,",
                    watched || usage.scenario.fabric.type == FabricType::InfiniBand
                        ? ""
                        : " fabric.switch.pfc.watchdog turns a deadlock into drops.")};
  });
}

// Both ends of every link that is down when this fault begins.
std::set<PortRef> downWith(const Usage& usage, const Fault& latest) {
  std::set<PortRef> down;
  for (std::size_t i = 0; i < usage.scenario.faults.size(); ++i) {
    const Fault& fault = usage.scenario.faults[i];
    if (fault.kind != Fault::Kind::LinkDown || fault.at > latest.at ||
        (fault.duration && fault.at + *fault.duration <= latest.at))
      continue;
    for (const PortRef link : usage.cluster.linksOfFault(i)) down.insert({link, usage.topology[link].peer});
  }
  return down;
}

}  // namespace

void checkCycles(const Usage& usage, Report& report) {
  std::vector<PortRef> cycle;
  if (std::holds_alternative<CabledTopology>(usage.scenario.fabric.topology))
    cycle = cycleUnder(usage, usage.cluster.routes());
  if (!cycle.empty()) reportCycle(usage, cycle, "fabric.topology", report);
  std::set<std::set<PortRef>> tried;
  const std::int64_t most = kMostRouteEntriesToTry / (Routes::entryCount(usage.topology) + 1);
  // Later faults come on top of earlier ones, so they go first.
  for (std::size_t i = usage.scenario.faults.size(); i-- > 0 && cycle.empty() && std::ssize(tried) <= most;) {
    const Fault& fault = usage.scenario.faults[i];
    const bool flaps =
        fault.at > Time() && fault.duration && *fault.duration <= usage.scenario.fabric.reroute_delay;
    if (fault.kind != Fault::Kind::LinkDown || flaps) continue;
    const auto down = tried.insert(downWith(usage, fault));
    if (!down.second) continue;
    cycle = cycleUnder(usage, Routes(usage.scenario, usage.topology, *down.first));
    if (!cycle.empty()) reportCycle(usage, cycle, fmt::format("faults.{}", i), report);
  }
  report.close();
}

}  // namespace fabsim::check

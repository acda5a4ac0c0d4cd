#include "analysis/tune/commands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "scenarios/format/text.hpp"

namespace fabsim::tune {
namespace {

// Comments, since the program that writes the flows is the user's own.
std::vector<std::string> flowLines(const FlowsJob& from, const FlowsJob& to) {
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < to.flows.size(); ++i) {
    const Flow &before = from.flows[i], &after = to.flows[i];
    if (i > 0 && to.flows[i - 1].entry == after.entry) continue;
    std::string flags;
    if (before.traffic_class != after.traffic_class)
      flags += fmt::format(" --tclass={}", after.traffic_class);
    if (before.qps != after.qps) flags += fmt::format(" --qp={}", after.qps);
    if (!flags.empty())
      lines.push_back(fmt::format("# flows.{}, in perftest's terms:{}", after.entry, flags));
  }
  return lines;
}

std::vector<std::string> jobLines(const Scenario& from_scenario, const Scenario& to_scenario) {
  const NcclJob* to = ncclJobOf(to_scenario.jobs.front());
  if (to == nullptr)
    return flowLines(std::get<FlowsJob>(from_scenario.jobs.front().work),
                     std::get<FlowsJob>(to_scenario.jobs.front().work));
  std::vector<std::string> lines;
  for (const whatif::KeyChange& change :
       whatif::changesBetween(ncclJobOf(from_scenario.jobs.front())->env, to->env)) {
    const std::string name = input::shellWord(change.key);
    lines.push_back(change.after ? fmt::format("export {}={}", name, input::shellWord(*change.after))
                                 : "unset " + name);
  }
  return lines;
}

std::string linesText(const std::vector<std::string>& lines) {
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

// The shell's own value is kept as =VALUE, or as nothing if it had none. Undoing in another shell finds
// nothing kept, and takes the scenario's.
std::string jobScript(const Recipes& recipes, bool applies) {
  std::string text = noticeOf(recipes, applies) + "# Source this in the job script.\n";
  for (const std::string& line : applies ? recipes.job.apply : recipes.job.undo) {
    const std::string name = line.substr(0, line.find('=')).substr(line.find(' ') + 1);
    if (!std::ranges::all_of(name,
                             [](unsigned char each) { return each == '_' || std::isalnum(each) != 0; })) {
      text += line + "\n";
      continue;
    }
    const std::string kept = fmt::format("fabsim_{}_{}", recipes.id, name);
    text += applies ? fmt::format("{0}=${{{0}-${{{1}+=${1}}}}}\n{2}\n", kept, name, line)
                    : fmt::format(
                          "case ${{{0}-none}} in\n  none) {2} ;;\n  =*) export {1}=\"${{{0}#=}}\" ;;\n"
                          "  *) unset {1} ;;\nesac\n",
                          kept, name, line);
  }
  return text;
}

bool namesItsNics(const Scenario& scenario) {
  const auto& given = scenario.source.places();
  return std::ranges::any_of(given, [](const auto& entry) {
    return entry.first.starts_with("hosts.") &&
           (entry.first.ends_with(".name") || entry.first.ends_with(".topology_xml")) &&
           entry.first.find(".gpu.") == std::string::npos;
  });
}

std::string idOf(const Recipes& recipes) {
  std::string all = linesText(recipes.job.apply);
  for (const Recipe& group : recipes.hosts) all += linesText(group.hosts) + linesText(group.apply);
  return fmt::format("{:08x}", static_cast<std::uint32_t>(std::hash<std::string>()(all)));
}

}  // namespace

Use useOf(const Scenario& scenario) {
  const Cluster cluster(scenario);
  Use use{scenario.fabric.type, PrioritySet().set(measuredPriority(scenario)), {}};
  for (std::size_t job = 0; job < scenario.jobs.size(); ++job) {
    for (const Cluster::Traffic& traffic : cluster.trafficOf(job)) {
      const int traffic_class =
          cluster.settingsOf(traffic.from).traffic_class.value_or(traffic.traffic_class);
      use.priorities.set(priorityOf(traffic_class));
      if (job != 0) continue;
      use.nics.insert({{traffic.from.host, traffic.from.nic}, {traffic.to.host, traffic.to.nic}});
      use.traffic_classes.insert(traffic_class);
    }
  }
  return use;
}

Recipes recipesOf(const Tuning& tuning) {
  if (tuning.interrupted) return {};
  Recipes recipes{{{}, jobLines(tuning.before, tuning.after), jobLines(tuning.after, tuning.before)},
                  {},
                  {{}, switchLines(tuning, true), switchLines(tuning, false)}};
  std::map<std::pair<std::vector<std::string>, std::vector<std::string>>, std::size_t> indices;
  const Use use = useOf(tuning.after);
  for (int host = 0; host < std::ssize(tuning.after.hosts); ++host) {
    const Host& after = tuning.after.hosts[host];
    recipes.names_have_domains |= after.name.find('.') != std::string::npos;
    Recipe own{{}, hostLines(tuning, use, host, true), hostLines(tuning, use, host, false)};
    if (own.apply.empty()) {
      recipes.unchanged_hosts.push_back(after.name);
      continue;
    }
    const auto [index, is_new] = indices.try_emplace({own.apply, own.undo}, recipes.hosts.size());
    if (is_new) recipes.hosts.push_back(std::move(own));
    recipes.hosts[index->second].hosts.push_back(after.name);
  }
  recipes.every_host_alike = recipes.hosts.size() == 1 && recipes.unchanged_hosts.empty();
  recipes.nic_names_assumed = !namesItsNics(tuning.before);
  recipes.drain = reasonsToDrain(tuning);
  if (!recipes.switches.apply.empty()) recipes.order.emplace_back("switches");
  if (!recipes.hosts.empty())
    recipes.order.emplace(tuning.rollout.hosts_first ? recipes.order.begin() : recipes.order.end(), "hosts");
  if (!recipes.job.apply.empty()) recipes.order.emplace_back("job");
  recipes.id = idOf(recipes);
  return recipes;
}

std::string noticeOf(const Recipes& recipes, bool applies) {
  std::string text;
  if (!recipes.drain.empty())
    text = fmt::format("# Drain all jobs first, until every step is done:\n#   {}.\n",
                       fmt::join(recipes.drain, ";\n#   "));
  std::vector<std::string> order = recipes.order;
  if (!applies) std::ranges::reverse(order);
  if (order.size() > 1)
    text += fmt::format("# {} in this order: {}.\n", applies ? "Apply" : "Undo", fmt::join(order, ", "));
  return text;
}

std::map<std::string, std::string> scriptsOf(const Recipes& recipes) {
  std::map<std::string, std::string> scripts;
  for (const bool applies : {true, false}) {
    const std::string nothing = "# Nothing to change.\n", suffix = applies ? "-apply" : "-undo";
    const std::vector<std::string>& switches = applies ? recipes.switches.apply : recipes.switches.undo;
    scripts["job" + suffix + ".sh"] = recipes.job.apply.empty() ? nothing : jobScript(recipes, applies);
    scripts["hosts" + suffix + ".sh"] =
        recipes.hosts.empty() ? nothing
                              : hostScript(recipes, recipes.hosts, !recipes.every_host_alike, applies);
    scripts["switches" + suffix + ".txt"] =
        switches.empty() ? nothing : noticeOf(recipes, applies) + linesText(switches);
  }
  return scripts;
}

}  // namespace fabsim::tune

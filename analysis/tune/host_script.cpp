#include <fmt/format.h>

#include <algorithm>

#include "analysis/tune/commands.hpp"
#include "scenarios/format/text.hpp"

namespace fabsim::tune {
namespace {

// A part starts with "## " and the functions that need it.
std::string functionsFor(std::span<const Recipe> groups) {
  std::set<std::string_view> called{"core"};
  for (const Recipe& group : groups) {
    for (const std::string& line : group.apply)
      called.insert(input::split(input::trimmed(line), ' ').front());
  }
  std::string text;
  for (std::string_view rest = hostFunctionsText(); rest.find("\n## ") != std::string_view::npos;) {
    rest.remove_prefix(rest.find("\n## ") + 4);
    const std::size_t body = rest.find('\n');
    const input::Words names = input::split(rest.substr(0, body), ' ');
    if (std::ranges::any_of(names, [&](std::string_view name) { return called.contains(name); }))
      text += rest.substr(0, rest.find("\n## ")).substr(body);
  }
  return text;
}

std::string indentedLines(const std::vector<std::string>& lines, const std::string& indent) {
  return lines.empty() ? indent + ":\n" : fmt::format("{}{}\n", indent, fmt::join(lines, "\n" + indent));
}

std::string choiceOfHost(const Recipes& recipes, std::span<const Recipe> groups, bool applies) {
  std::string text =
      fmt::format("  host=${{1:-$(hostname {})}} # its name in the scenario\n  case $host in\n",
                  recipes.names_have_domains ? "-f" : "-s");
  for (const Recipe& group : groups) {
    if (!applies && group.undo.empty()) continue;
    // A name holds no quote.
    text += fmt::format("    '{}')\n{}      ;;\n", fmt::join(group.hosts, "' | '"),
                        indentedLines(applies ? group.apply : group.undo, "      "));
  }
  if (!applies) return text + "  esac\n";
  if (!recipes.unchanged_hosts.empty())
    text += fmt::format("    '{}') ;;\n", fmt::join(recipes.unchanged_hosts, "' | '"));
  // To pass over it would leave it out of step with the switches.
  text += "    *) stop \"the scenario has no host $host; give its name there as the argument\" ;;\n";
  return text + "  esac\n";
}

}  // namespace

std::string hostScript(const Recipes& recipes, std::span<const Recipe> groups, bool chooses, bool applies) {
  const char* purpose =
      applies ? "# Run as root on each host. It tests every precondition, saves the present settings, "
                "changes them and\n"
                "# verifies. With --check it only tests: do that on all hosts first. Nothing here outlasts a "
                "reboot.\n"
              : "# Run as root on each host. It restores the settings that the apply script saved there.\n";
  const auto has_undo = [](const Recipe& group) { return !group.undo.empty(); };
  const std::string changes = chooses && (applies || std::ranges::any_of(groups, has_undo))
                                  ? choiceOfHost(recipes, groups, applies)
                                  : indentedLines(applies ? groups.front().apply : groups.front().undo, "  ");
  const std::string drain =
      recipes.drain.empty() ? "" : fmt::format("Drain all jobs first: {}.", fmt::join(recipes.drain, "; "));
  return fmt::format(
      "#!/bin/sh\n{}{}{}set -eu\naction={} id={}\ndrain=\"{}\"\n\nchanges() {{\n{}}}\n{}\nmain \"$@\"\n",
      noticeOf(recipes, applies), purpose, applies && recipes.nic_names_assumed ? kAssumedNicNames : "",
      applies ? "apply" : "undo", recipes.id, drain, changes, functionsFor(groups));
}

}  // namespace fabsim::tune

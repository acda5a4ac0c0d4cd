#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <optional>

#include "scenarios/format/text.hpp"
#include "scenarios/import/scripts/readers.hpp"

namespace fabsim::script {
namespace {

using Members = std::vector<std::pair<std::string, YAML::Node>>;

YAML::Node memberOf(const Members& members, std::initializer_list<std::string_view> names) {
  for (const auto& [name, node] : members) {
    if (isAmong(input::lowered(name), names)) return node;
  }
  return {};
}

// Each is parsed alone, so that one with a template's braces does not cost the others.
Strings documentsOf(std::string_view text) {
  Strings documents(1);
  for (const std::string_view line : input::split(text, '\n')) {
    if (line.starts_with("---")) {
      documents.emplace_back();
    } else {
      documents.back().append(line).append("\n");
    }
  }
  return documents;
}

class ManifestReader {
 public:
  explicit ManifestReader(ScriptText& text) : text_(text) {}

  Variables read() {
    std::vector<YAML::Node> roots;
    for (const std::string& document : documentsOf(text_.tagged())) {
      try {
        roots.push_back(YAML::Load(document));
      } catch (const YAML::Exception& error) {
        text_.markUnread(document, fmt::format("is in a template, or in YAML that is not valid ({})",
                                               input::excerpt(untagged(error.msg))));
      }
    }
    for (const YAML::Node& root : roots) findConfigMap(membersOf(root));
    for (const YAML::Node& root : roots) findContainers(root, 0);
    // A file may be only a ConfigMap, or a list or map of variables cut from a manifest.
    for (const YAML::Node& root : roots) {
      if (has_containers_) break;
      const YAML::Node data = memberOf(membersOf(root), {"data"});
      Variables variables(text_);
      readVariables(data.IsMap() ? data : root, variables);
      containers_.push_back(variables);
    }
    return merged();
  }

 private:
  static constexpr int kDeepest = 64;
  static constexpr std::size_t kNodeCost = 256;

  // With those that `<<` merges in, which yield to the map's own.
  Members membersOf(const YAML::Node& map, int depth = 0) {
    Members own, merged;
    if (!map.IsMap() || depth > kDeepest) return own;
    for (const auto& member : map) {
      text_.spend(kNodeCost);
      if (member.first.Scalar() != "<<") {
        own.emplace_back(member.first.Scalar(), member.second);
        continue;
      }
      for (const YAML::Node& base : itemsOf(member.second)) {
        for (const auto& each : membersOf(base, depth + 1)) merged.push_back(each);
      }
    }
    for (const auto& each : merged) {
      text_.spend(own.size());
      const auto same = [&](const auto& other) { return untagged(other.first) == untagged(each.first); };
      if (std::ranges::none_of(own, same)) own.push_back(each);
    }
    return own;
  }

  std::vector<YAML::Node> itemsOf(const YAML::Node& node) {
    if (!node.IsSequence())
      return node.IsNull() ? std::vector<YAML::Node>() : std::vector<YAML::Node>(1, node);
    text_.spend(kNodeCost * node.size());
    std::vector<YAML::Node> items;
    for (const YAML::Node& item : node) items.push_back(item);
    return items;
  }

  void findConfigMap(const Members& root) {
    if (memberOf(root, {"kind"}).Scalar() != "ConfigMap") return;
    config_maps_.emplace(memberOf(membersOf(memberOf(root, {"metadata"})), {"name"}).Scalar(),
                         memberOf(root, {"data"}));
  }

  void findContainers(const YAML::Node& node, int depth) {
    if (depth > kDeepest) return;
    if (node.IsSequence()) {
      for (const YAML::Node& item : itemsOf(node)) findContainers(item, depth + 1);
    }
    const Members members = membersOf(node);
    if (!memberOf(members, {"env", "envs", "environment", "envfrom", "env_file", "command", "args",
                            "entrypoint", "run"})
             .IsNull())
      readContainer(members);
    for (const auto& [name, child] : members) {
      // Compose's x- keys count only where an alias names them.
      if (name != "initContainers" && name != "livenessProbe" && name != "readinessProbe" &&
          !name.starts_with("x-"))
        findContainers(child, depth + 1);
    }
  }

  // Kubernetes fills in $(NAME) from the container's earlier variables.
  static std::string withReferences(std::string_view text, const Variables& variables) {
    std::string result;
    for (auto at = text.find("$("); at != std::string_view::npos; at = text.find("$(")) {
      const std::string_view name = text.substr(at + 2, nameLength(text.substr(at + 2)));
      const bool known =
          text.substr(at + 2 + name.size()).starts_with(')') && variables.find(name) != nullptr;
      if (known) variables.text().markHarmless(name);
      result.append(text.substr(0, at)).append(known ? variables.expanded(name) : "$(");
      text.remove_prefix(at + 2 + (known ? name.size() + 1 : 0));
    }
    return result.append(text);
  }

  // Compose fills in $NAME from the host, and Helm {{ }}.
  static std::string literal(const std::string& text) {
    return text.find('$') != std::string::npos || text.find("{{") != std::string::npos ? kFromOutside + text
                                                                                       : text;
  }

  static void setValue(const std::string& name, const YAML::Node& value, Variables& variables) {
    if (name.empty() || nameLength(name) != name.size()) return;
    variables.set(name, value.IsScalar() ? literal(withReferences(value.Scalar(), variables))
                                         : std::string{kFromOutside});
  }

  void readVariables(const YAML::Node& list, Variables& variables) {
    for (const YAML::Node& item : itemsOf(list)) {
      const Members members = membersOf(item);
      const YAML::Node name = memberOf(members, {"name"});
      if (item.IsScalar()) {
        const ShellAssignment assignment(item.Scalar());
        setValue(assignment.name.empty() ? item.Scalar() : std::string(assignment.name),
                 assignment.name.empty() ? YAML::Node() : YAML::Node(std::string(assignment.value)),
                 variables);
      } else if (!name.IsScalar() || !list.IsSequence()) {
        for (const auto& [key, value] : members) setValue(key, value, variables);
      } else if (!memberOf(members, {"valuefrom"}).IsNull()) {
        variables.doubt(name.Scalar(), "takes its value by valueFrom");
      } else {
        setValue(name.Scalar(), memberOf(members, {"value"}), variables);
      }
    }
  }

  void readContainer(const Members& members) {
    has_containers_ = true;
    Variables variables(text_);
    for (const YAML::Node& source : itemsOf(memberOf(members, {"envfrom", "env_file"}))) {
      const Members reference = membersOf(source);
      const std::string name =
          source.IsScalar()
              ? source.Scalar()
              : memberOf(reference, {"path"}).Scalar() +
                    memberOf(membersOf(memberOf(reference, {"configmapref", "secretref"})), {"name"})
                        .Scalar();
      if (config_maps_.contains(name) && memberOf(reference, {"prefix"}).IsNull()) {
        readVariables(config_maps_.at(name), variables);
      } else {
        text_.noteIncluded(name, name);
      }
    }
    readVariables(memberOf(members, {"env", "envs", "environment"}), variables);
    Strings words;
    for (const std::string_view key : {"entrypoint", "command", "args", "run"}) {
      for (const YAML::Node& word : itemsOf(memberOf(members, {key})))
        words.push_back(withReferences(word.Scalar(), variables));
    }
    const std::optional<std::size_t> script = innerScriptOf(words);
    for (std::size_t i = 0; i < words.size() && words.size() > 1; ++i) {
      if (const std::size_t at = std::min(words[i].find('$'), words[i].find("{{"));
          at != std::string::npos && i != script)
        words[i].insert(at, 1, kFromOutside);
    }
    containers_.push_back(readCommand(words, variables));
  }

  // A launcher and its workers each set some variables.
  Variables merged() {
    std::erase_if(containers_, [](const Variables& each) { return !each.hasNcclVariables(); });
    Variables job(text_);
    for (const Variables& each : containers_) job.agreeWith(each, "differs between containers", "");
    for (const auto& [name, value] : job.all()) {
      const auto lacks = [&key = name](const Variables& each) { return each.find(key) == nullptr; };
      if (value.certain && !value.mentions.empty() && std::ranges::any_of(containers_, lacks))
        text_.warn(value.mentions.front(), "variable-in-some-containers",
                   "is not in every container, and this run gives it to all ranks",
                   "If the file holds several jobs, give only the one to simulate.");
    }
    return job;
  }

  ScriptText& text_;
  std::map<std::string, YAML::Node> config_maps_;
  std::vector<Variables> containers_;
  bool has_containers_ = false;
};

}  // namespace

Variables readManifest(ScriptText& text) { return ManifestReader(text).read(); }

}  // namespace fabsim::script


#include "scenarios/export/export.hpp"
#include "scenarios/format/json_text.hpp"
#include "scenarios/format/yaml.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/sections/document.hpp"

namespace fabsim {
namespace {

using input::Node;

Json toJson(const Node& node) {
  if (node.kind == Node::Kind::Literal) return Json::parse(node.text);
  if (node.isScalar()) return node.text;
  Json json = node.isMap() ? Json::object() : Json::array();
  for (const Node& child : node.children) {
    if (node.isMap()) {
      json[child.name] = toJson(child);
    } else {
      json.push_back(toJson(child));
    }
  }
  return json;
}

}  // namespace

ResolvedScenario resolveScenario(const std::filesystem::path& file,
                                 const std::vector<std::string>& settings) {
  input::Document document = input::readDocument(input::readFile(file), file, settings);
  Node& root = document.resolved;
  input::sortAsDeclared(root, input::scenarioKey());
  return {std::move(document.scenario), input::writeYaml(root), toJson(root).dump(2) + "\n"};
}

}  // namespace fabsim

#include "scenarios/resolve.hpp"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "scenarios/format/yaml_reader.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/sections/document.hpp"

namespace fabsim {
namespace {

using input::Key;
using input::Node;
using Json = nlohmann::ordered_json;

void sortAsDeclared(Node& node, const Key& key) {
  if (node.isMap()) {
    node.children.sort([&](const Node& a, const Node& b) { return key.member(a.name) < key.member(b.name); });
  }
  for (Node& child : node.children)
    sortAsDeclared(child, node.isMap() ? *key.member(child.name) : key.item.front());
}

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

// Whether every YAML reader takes the text, unquoted, for a string.
bool isPlain(const std::string& text) {
  const input::Words special{"null", "true", "false", "yes", "no", "on", "off", "y", "n"};
  const auto safe = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.'; };
  return std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
         std::all_of(text.begin(), text.end(), safe) &&
         std::find(special.begin(), special.end(), input::lowered(text)) == special.end();
}

const std::string& originOf(const Node& node) { return node.origin.empty() ? node.place : node.origin; }

// yaml-cpp's emitter cannot keep a comment on the line of a bracketed value.
class YamlWriter {
 public:
  std::string write(const Node& root) {
    writeMembers(root, "", "");
    return std::move(text_);
  }

 private:
  static bool fitsOneLine(const Node& node) {
    if (node.isMap()) return node.children.empty();
    return std::all_of(node.children.begin(), node.children.end(),
                       [](const Node& item) { return item.isScalar(); });
  }

  static std::string valueOf(const Node& node) {
    if (node.isMap()) return "{}";
    if (node.isScalar())
      return node.kind != Node::Kind::Text || isPlain(node.text) ? node.text : Json(node.text).dump();
    std::string items;
    for (const Node& item : node.children) items += (items.empty() ? "" : ", ") + valueOf(item);
    return "[" + items + "]";
  }

  void writeLine(const std::string& start, const Node& node) {
    constexpr std::size_t kCommentColumn = 36;
    std::string line = start + valueOf(node);
    line.resize(std::max(line.size(), kCommentColumn), ' ');
    line += "  # " + originOf(node);
    for (const Node& item : node.children) {
      if (item.fromCommandLine() && item.place != node.place) line += ", " + item.place;
    }
    text_ += line + "\n";
  }

  // `first` stands in for the indent on the first line, where a list's dash goes.
  void writeMembers(const Node& map, const std::string& first, const std::string& indent) {
    for (const Node& member : map.children) {
      const std::string start = (&member == &map.children.front() ? first : indent) + member.name + ":";
      if (fitsOneLine(member)) {
        writeLine(start + " ", member);
        continue;
      }
      text_ += start + "\n";
      if (member.isMap()) {
        writeMembers(member, indent + "  ", indent + "  ");
      } else {
        writeItems(member, indent + "  ");
      }
    }
  }

  void writeItems(const Node& list, const std::string& indent) {
    for (const Node& item : list.children) {
      if (fitsOneLine(item)) {
        writeLine(indent + "- ", item);
      } else {
        writeMembers(item, indent + "- ", indent + "  ");
      }
    }
  }

  std::string text_;
};

}  // namespace

ResolvedScenario resolveScenario(const std::filesystem::path& file,
                                 const std::vector<std::string>& settings) {
  input::Document document = input::readDocument(input::readFile(file), file, settings);
  Node& root = document.resolved;
  sortAsDeclared(root, input::scenarioKey());
  return {std::move(document.scenario), YamlWriter().write(root), toJson(root).dump(2) + "\n"};
}

}  // namespace fabsim

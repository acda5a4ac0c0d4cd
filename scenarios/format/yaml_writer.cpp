#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "scenarios/format/yaml.hpp"

namespace fabsim::input {
namespace {

// Whether every YAML reader takes the text, unquoted, for a string.
bool isPlain(const std::string& text) {
  const Words special{"null", "true", "false", "yes", "no", "on", "off", "y", "n"};
  const auto safe = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.'; };
  return std::isalpha(static_cast<unsigned char>(text[0])) != 0 && std::ranges::all_of(text, safe) &&
         std::ranges::count(special, lowered(text)) == 0;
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
    return std::ranges::all_of(node.children, &Node::isScalar);
  }

  void writeLine(const std::string& start, const Node& node) {
    constexpr std::size_t kCommentColumn = 36;
    std::string line = start + flowText(node);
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

void sortAsDeclared(Node& node, const Key& key) {
  if (node.isMap()) {
    node.children.sort([&](const Node& a, const Node& b) { return key.member(a.name) < key.member(b.name); });
  }
  for (Node& child : node.children)
    sortAsDeclared(child, node.isMap() ? *key.member(child.name) : key.item.front());
}

std::string flowText(const Node& node) {
  if (node.isScalar())
    return node.kind != Node::Kind::Text || isPlain(node.text) ? node.text : nlohmann::json(node.text).dump();
  if (!node.isMap() && !node.isList()) return "null";
  std::string items;
  for (const Node& item : node.children)
    items += (items.empty() ? "" : ", ") + (node.isMap() ? item.name + ": " : "") + flowText(item);
  return node.isMap() ? "{" + items + "}" : "[" + items + "]";
}

std::string writeYaml(const Node& root) { return YamlWriter().write(root); }

}  // namespace fabsim::input

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>
#include <vector>

#include "scenarios/format/text.hpp"
#include "scenarios/format/yaml.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim::input {
namespace {

// Builds from the parser's events, because YAML::Load hides repeated keys and bounds no alias.
class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(const std::string& name, bool with_lines) : name_(oneLine(name)), with_lines_(with_lines) {
    root_.place = placeOf(0);
  }

  Node read(std::string text) {
    // YAML also ends a line at a lone CR, but yaml-cpp would let a comment run on over the next keys.
    if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
    if (const std::optional<Excess> excess = findExcess(text)) refuse(excess->line, excess->cause);
    std::istringstream stream(text);
    try {
      YAML::Parser parser(stream);
      while (parser.HandleNextDocument(*this)) continue;
    } catch (const YAML::Exception& error) {
      refuse(error.mark.line, "not valid YAML: " + excerpt(error.msg) + pastingHint(text, error.mark.line));
    }
    return std::move(root_);
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // The parser can stall on a stray character and report empty documents for ever.
    if (mark.pos == document_start_) refuse(mark.line, "not valid YAML: stray character");
    document_start_ = mark.pos;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!open_.empty()) add(start(Node::Kind::Empty, mark), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse(mark.line, "an alias may not refer to a value that contains it");
    chargeCopy(found->second, open_.size(), placeOf(mark.line));
    add(found->second, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    if (boost::locale::conv::utf_to_utf<char>(value) != value) refuse(mark.line, "the text is not UTF-8");
    Node node = start(Node::Kind::Text, mark);
    node.text = value;
    add(std::move(node), anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::List, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::Map, mark, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor;
    std::optional<Node> key;  // read, and waiting for its value
  };

  std::string placeOf(int line) const {
    return with_lines_ ? fmt::format("{}:{}", name_, std::max(line, 0) + 1) : name_;
  }

  [[noreturn]] void refuse(int line, const std::string& cause) const {
    throw InputError(placeOf(line) + ": " + cause);
  }

  static std::string pastingHint(const std::string& text, int line) {
    std::istringstream lines(text);
    std::string content;
    for (int i = 0; i <= line && std::getline(lines, content); ++i) {
      // The parser may only stumble on the line after it.
      if (i + 1 >= line && content.find("\u00a0") != std::string::npos) {
        return fmt::format("; line {} has a non-breaking space", i + 1);
      }
    }
    if (content.starts_with("```")) return "; remove the Markdown fence";
    const auto first = content.find_first_not_of(' ');
    return first != std::string::npos && content[first] == '\t' ? "; indent with spaces, not tabs" : "";
  }

  void chargeCopy(const Node& node, std::size_t depth, const std::string& place) {
    copied_bytes_ += node.text.size() + node.name.size();
    if (++copied_values_ > kMaxAliasedValues || copied_bytes_ > kMaxAliasedBytes) {
      throw InputError(fmt::format("{}: anchors and aliases expand to more than {} values or {} MiB", place,
                                   kMaxAliasedValues, kMaxAliasedBytes >> 20));
    }
    if (depth > kMaxDepth) throw InputError(place + ": " + tooDeep());
    for (const Node& child : node.children) chargeCopy(child, depth + 1, place);
  }

  Node start(Node::Kind kind, const YAML::Mark& mark) {
    if (open_.empty() && root_.kind != Node::Kind::Empty) {
      refuse(mark.line, "a second YAML document starts here; a file holds one");
    }
    const bool is_key = !open_.empty() && open_.back().node.isMap() && !open_.back().key;
    if (!is_key && ++values_ > kMaxValues) refuse(mark.line, tooManyValues());
    Node node = Node::of(kind);
    node.place = placeOf(mark.line);
    return node;
  }

  void open(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() >= kMaxDepth) refuse(mark.line, tooDeep());
    open_.push_back({start(kind, mark), anchor, std::nullopt});
  }

  void close() {
    Open finished = std::move(open_.back());
    open_.pop_back();
    add(std::move(finished.node), finished.anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      chargeCopy(node, 0, node.place);
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      root_ = std::move(node);
      return;
    }
    Open& parent = open_.back();
    if (parent.node.isMap() && !parent.key) {
      if (!node.isScalar()) node.refuse("a key must be a plain name");
      parent.key = std::move(node);
      return;
    }
    if (parent.key) {
      node.name = std::move(parent.key->text);
      node.place = std::move(parent.key->place);
      parent.key.reset();
    }
    parent.node.children.push_back(std::move(node));
  }

  std::string name_;
  bool with_lines_;
  Node root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  int document_start_ = -1;
  int values_ = 0;
  int copied_values_ = 0;
  std::size_t copied_bytes_ = 0;
};

}  // namespace

std::string readFile(const std::filesystem::path& file, const std::string& context, std::size_t most) {
  if (file == kNoScenarioFile) return "{}";
  if (onRead != nullptr) onRead(file);
  std::ifstream stream(file, std::ios::binary);
  std::string text;
  std::vector<char> block(1 << 16);
  while (stream && text.size() <= most) {
    stream.read(block.data(), std::ssize(block));
    text.append(block.data(), stream.gcount());
  }
  if (!stream.is_open() || stream.bad()) {
    const std::string cause = std::generic_category().message(errno);
    throw InputError(fmt::format("{}{}: cannot be read: {}", context, oneLine(file.string()), cause));
  }
  return text;
}

const std::string& readNamedFile(const Node& name, const std::filesystem::path& file, FileTexts& files) {
  if (!files.texts.contains(file))
    files.texts.emplace(file, readFile(file, fmt::format("{}: {}: ", name.place, name.path)));
  return files.texts.at(file);
}

Node readYaml(const std::string& text, const std::string& name) {
  return TreeBuilder(name, name != kNoScenarioFile).read(text);
}

Node readYamlValue(const std::string& text, const std::string& place) {
  return TreeBuilder(place, false).read(text);
}

}  // namespace fabsim::input

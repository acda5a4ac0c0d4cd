#include "scenarios/format/node.hpp"

#include <algorithm>
#include <utility>

#include "scenarios/format/text.hpp"
#include "scenarios/format/typography.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim::input {
namespace {

bool sameValue(const Node& a, const Node& b) {
  if (a.kind != b.kind || a.text != b.text || a.children.size() != b.children.size()) return false;
  if (a.isMap()) return differences(a, b).children.empty();
  return std::equal(a.children.begin(), a.children.end(), b.children.begin(), sameValue);
}

template <class Children>
auto* findIn(Children& children, std::string_view key) {
  const auto found =
      std::ranges::find_if(children, [key](const Node& child) { return equalIgnoringCase(child.name, key); });
  return found == children.end() ? nullptr : &*found;
}

}  // namespace

Node Node::scalar(std::string text) {
  Node node = of(Kind::Text);
  node.text = std::move(text);
  return node;
}

Node Node::of(Kind kind) {
  Node node;
  node.kind = kind;
  return node;
}

const Node* Node::find(std::string_view key) const { return findIn(children, key); }

Node* Node::find(std::string_view key) { return findIn(children, key); }

const Node* Node::at(std::string_view dotted_path) const {
  const Node* node = this;
  for (const std::string_view key : split(dotted_path, '.')) {
    if (node == nullptr) break;
    node =
        key == "0" && node->isList() && !node->children.empty() ? &node->children.front() : node->find(key);
  }
  return node;
}

void Node::erase(std::string_view key) {
  children.remove_if([key](const Node& child) { return equalIgnoringCase(child.name, key); });
}

Node& Node::put(std::string_view key, Node value) {
  value.name = key;
  Node* member = find(key);
  return member != nullptr ? *member = std::move(value) : children.emplace_back(std::move(value));
}

std::string Node::pathOf(std::string_view key) const {
  return path.empty() ? excerpt(key) : path + "." + excerpt(key);
}

void Node::refuse(std::string_view cause) const {
  throw InputError(place + ": " + (path.empty() ? "" : path + ": ") + std::string(cause) +
                   typographyHint(name + text));
}

Node differences(const Node& wanted, const Node& present) {
  Node result = Node::of(Node::Kind::Map);
  for (const Node& member : wanted.children) {
    const Node* other = present.find(member.name);
    if (other != nullptr && member.isMap() && other->isMap()) {
      Node inner = differences(member, *other);
      if (!inner.children.empty()) result.put(member.name, std::move(inner));
    } else if (other == nullptr || !sameValue(member, *other)) {
      result.put(member.name, member);
    }
  }
  return result;
}

}  // namespace fabsim::input

#include "spec/document.h"

#include <algorithm>
#include <utility>

namespace sweepq {

Node Node::scalar(std::string text, SourcePosition where) {
  return {.kind = Kind::scalar, .text = std::move(text), .where = std::move(where)};
}

Node Node::list(std::vector<Node> items, SourcePosition where) {
  return {.kind = Kind::list, .children = std::move(items), .where = std::move(where)};
}

Node Node::map(SourcePosition where) {
  return {.kind = Kind::map, .where = std::move(where)};
}

const Node* Node::find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &Node::key);
  return found == children.end() ? nullptr : &*found;
}

Node* Node::find(std::string_view name) {
  const auto found = std::ranges::find(children, name, &Node::key);
  return found == children.end() ? nullptr : &*found;
}

Node& Node::set(std::string name, Node member) {
  kind = Kind::map;
  member.key = std::move(name);
  if (Node* old = find(member.key)) {
    return *old = std::move(member);
  }
  return children.emplace_back(std::move(member));
}

void Node::erase(std::string_view name) {
  std::erase_if(children, [name](const Node& member) { return member.key == name; });
}

void lay_over(Node& base, Node top) {
  if (top.is_empty()) {
    return;
  }
  if (!base.is_map() || !top.is_map()) {
    base = std::move(top);
    return;
  }
  for (Node& member : top.children) {
    if (Node* old = base.find(member.key)) {
      lay_over(*old, std::move(member));
    } else {
      base.children.push_back(std::move(member));
    }
  }
}

Node text_node(std::string text, SourcePosition where) {
  Node node = Node::scalar(std::move(text), std::move(where));
  node.quoted = true;
  return node;
}

Node map_node(std::string key, Node member) {
  Node map = Node::map(member.where);
  map.set(std::move(key), std::move(member));
  return map;
}

}  // namespace sweepq

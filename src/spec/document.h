#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace sweepq {

/// A tree of text that remembers where each part was written. Every way in produces one.
struct Node {
  enum class Kind : std::uint8_t { empty, scalar, list, map };

  Kind kind = Kind::empty;
  /// A scalar in quotes is text, even if it spells `true`.
  bool quoted = false;
  /// The name that this node has in the map above it.
  std::string key;
  std::string text;
  /// A list's items or a map's members, in order.
  std::vector<Node> children;
  /// For a member of a map, where its key is.
  SourcePosition where;

  static Node scalar(std::string text, SourcePosition where);
  static Node list(std::vector<Node> items, SourcePosition where);
  static Node map(SourcePosition where);

  bool is_empty() const { return kind == Kind::empty; }
  bool is_scalar() const { return kind == Kind::scalar; }
  bool is_list() const { return kind == Kind::list; }
  bool is_map() const { return kind == Kind::map; }

  const Node* find(std::string_view name) const;
  Node* find(std::string_view name);

  /// Adds a member to a map, or replaces one in its place.
  Node& set(std::string name, Node member);
  void erase(std::string_view name);

  bool operator==(const Node&) const = default;
};

/// Text that is neither a boolean nor null, whatever it spells.
Node text_node(std::string text, SourcePosition where);

/// A map with this one member.
Node map_node(std::string key, Node member);

/// Lays `top` over `base`. Maps are merged key by key, and anything else is replaced.
void lay_over(Node& base, Node top);

}  // namespace sweepq

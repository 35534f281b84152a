#include "import/autoexperiment/interpolation.h"

#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "base/units.h"
#include "import/typed_value.h"
#include "spec/flags.h"
#include "spec/input_limits.h"
#include "spec/value.h"

namespace sweepq::autoexperiment {
namespace {

constexpr std::string_view escape_advice = "for the shell's own, write $NAME or \\${{NAME}}";

/// A node, after all those above it.
using Trail = std::vector<const Node*>;

/// Removes `${...}` from the front of `text`, and returns what is inside.
std::string_view take_reference(std::string_view& text, const SourcePosition& where) {
  int depth = 0;
  for (std::size_t end = 1; end < text.size(); ++end) {
    depth += text[end] == '{' ? 1 : 0;
    if (text[end] == '}' && --depth == 0) {
      return std::exchange(text, text.substr(end + 1)).substr(2, end - 2);
    }
  }
  throw Error(where, "a ${ is never closed", "add the }");
}

const Node* child_of(const Node& node, std::string_view key) {
  const auto index = parse_integer(key);
  if (node.is_list()) {
    return index && *index >= 0 && *index < std::ssize(node.children) ? &node.children[*index]
                                                                      : nullptr;
  }
  return node.find(key);
}

/// `NAME` or `NAME,default`.
Node from_environment(std::string_view arguments, const SourcePosition& where) {
  const std::size_t comma = arguments.find(',');
  const std::string name(trim(arguments.substr(0, comma)));
  if (const char* value = std::getenv(name.c_str())) {
    check_flag_text(value, "$" + name);
    return text_node(value, where);
  }
  if (comma == std::string_view::npos) {
    throw Error(where, "the variable " + in_quotes(name) + " is not set",
                "set it, or give a default as in ${oc.env:" + name + ",default}");
  }
  const std::string fallback(trim(arguments.substr(comma + 1)));
  if (fallback.size() > 1 && (fallback.starts_with('\'') || fallback.starts_with('"'))) {
    return text_node(fallback.substr(1, fallback.size() - 2), where);
  }
  const expr::Object typed = typed_value(Node::scalar(fallback, where));
  const bool is_reprinted =
      typed.kind == expr::Object::Kind::real || parse_value(fallback).kind == Value::Kind::boolean;
  return text_node(is_reprinted ? expr::str(typed) : fallback, where);
}

class ReferenceResolver {
 public:
  Node resolved(Trail trail) {
    const Node& node = *trail.back();
    if (++depth_ > 2 * deepest_nesting || ++nodes_ > 2 * most_yaml_nodes) {
      throw Error(node.where, "the ${...} references here form a cycle, or grow too large",
                  "give one of them a value of its own");
    }
    if (node.text == "???") {
      throw Error(node.where, "this value is marked as missing",
                  "fill it in, or give it with --fix");
    }
    Node result{.kind = node.kind, .quoted = node.quoted, .text = node.text};
    if (node.text.find("${") != std::string::npos) {
      result = filled(node.text, trail);
    }
    trail.emplace_back();
    for (const Node& child : node.children) {
      trail.back() = &child;
      result.children.push_back(resolved(trail));
    }
    result.key = node.key;
    result.where = node.where;
    --depth_;
    return result;
  }

 private:
  /// A reference that stands alone keeps its target's type.
  Node filled(std::string_view text, const Trail& trail) {
    const SourcePosition& where = trail.back()->where;
    const std::size_t whole_size = text.size();
    std::string result;
    for (auto at = text.find("${"); at != std::string_view::npos; at = text.find("${")) {
      const std::size_t slashes = at - (text.substr(0, at).find_last_not_of('\\') + 1);
      result += text.substr(0, at - slashes + (slashes / 2));
      text.remove_prefix(at);
      if (slashes % 2 == 1) {
        result += std::exchange(text, text.substr(2)).substr(0, 2);
        continue;
      }
      const std::string_view reference = take_reference(text, where);
      Node target = referent(reference, trail);
      if (reference.size() + std::string_view("${}").size() == whole_size) {
        return target;
      }
      result += expr::str(typed_value(target));
    }
    return text_node(result += text, where);
  }

  Node referent(std::string_view reference, const Trail& trail) {
    const SourcePosition& where = trail.back()->where;
    if (std::ranges::count(reference, '{') > deepest_nesting) {
      throw Error(where, "this reference is nested too deeply", "flatten it");
    }
    const std::string name(trim(expr::str(typed_value(filled(reference, trail)))));
    const std::size_t colon = name.find(':');
    if (colon == std::string::npos) {
      return at_path(name, trail);
    }
    if (trim(name.substr(0, colon)) != "oc.env") {
      throw Error(where, "unknown resolver in " + in_quotes("${" + name + "}"),
                  "only oc.env is known; " + std::string(escape_advice));
    }
    return from_environment(name.substr(colon + 1), where);
  }

  /// `a.b[0]` from the root, or with leading dots from the maps above.
  Node at_path(const std::string& name, Trail trail) {
    const SourcePosition where = trail.back()->where;
    const std::size_t dots = std::min(name.find_first_not_of('.'), name.size());
    trail.resize(dots == 0 || dots >= trail.size() ? 1 : trail.size() - dots);
    std::string path = name.substr(dots);
    std::ranges::replace(path, '[', '.');
    std::erase(path, ']');

    std::optional<Node> detour;  // Once the path has led through another reference.
    for (const std::string_view key : split(path, '.')) {
      if (!detour && trail.back()->is_scalar()) {
        detour = resolved(trail);
      }
      const Node* child = child_of(detour ? *detour : *trail.back(), key);
      if (child == nullptr) {
        throw Error(where, in_quotes("${" + name + "}") + " names no key of this file",
                    escape_advice);
      }
      if (detour) {
        detour = Node(*child);
      } else {
        trail.push_back(child);
      }
    }
    return detour ? *detour : resolved(trail);
  }

  int depth_ = 0;
  std::size_t nodes_ = 0;
};

}  // namespace

Node interpolate(const Node& config) {
  return ReferenceResolver().resolved({&config});
}

}  // namespace sweepq::autoexperiment

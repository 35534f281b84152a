#include "spec/target_list.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "spec/fields.h"
#include "spec/flags.h"
#include "spec/messages.h"

namespace sweepq {

std::vector<Node> named_targets(const Node& step) {
  const Node* node = setting(step, "target");
  if (node == nullptr) {
    return {Node::scalar("local", step.where)};
  }
  if (items_of(*node).empty()) {
    throw Error(node->where, "the list of targets is empty", "name one, such as local");
  }
  std::vector<Node> names;
  for (const Node& name : items_of(*node)) {
    if (std::ranges::count(names, text_of(name), &Node::text) > 0) {
      throw Error(name.where, "the target " + in_quotes(name.text) + " is named twice",
                  "remove one");
    }
    names.push_back(name);
  }
  return names;
}

Node parse_target_flag(const std::string& text, const std::string& flag) {
  check_flag_text(text, flag);
  std::vector<Node> names;
  for (const std::string_view name : split(text, ',')) {
    names.push_back(Node::scalar(std::string(trim(name)), {flag}));
    names.back().quoted = true;
  }
  return names.size() == 1 ? names.front() : Node::list(std::move(names), {flag});
}

std::vector<Definition> split_by_target(Definition definition) {
  std::vector<Definition> parts;
  const Node others = std::exchange(definition.further_targets, {});
  const std::vector<Node> names = named_targets(definition.document);
  parts.push_back(std::move(definition));
  if (others.is_empty()) {
    return parts;
  }
  parts.resize(names.size(), Definition(parts.front()));
  for (std::size_t place = 0; place < names.size(); ++place) {
    parts[place].document.set("target", names[place]);
    if (const Node* settings = others.find(names[place].text)) {
      parts[place].target_defaults = *settings;
    }
  }
  return parts;
}

}  // namespace sweepq

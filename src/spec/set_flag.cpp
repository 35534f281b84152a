#include "spec/set_flag.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "base/utf8.h"
#include "spec/fields.h"
#include "spec/flags.h"
#include "spec/input_limits.h"
#include "spec/yaml.h"

namespace sweepq {
namespace {

void place_at(Node& node, const SourcePosition& where) {
  node.where = where;
  for (Node& child : node.children) {
    place_at(child, where);
  }
}

/// The map under `key`. A short form such as `prune: median` is written out first.
Node& map_to_set_in(Node& map, std::string_view key, const SourcePosition& where) {
  constexpr auto short_forms =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"prune", "method"},
                                                                    {"search", "method"},
                                                                    {"rows", "file"},
                                                                    {"progress", "metric"},
                                                                    {"container", "image"},
                                                                    {"for_each", "step"}});
  const Node* old = setting(map, key);
  if (old == nullptr || parse_value(old->text).kind == Value::Kind::boolean) {
    return map.set(std::string(key), Node::map(where));
  }
  for (const auto& [outer, inner] : short_forms) {
    if (outer == key && old->is_scalar()) {
      return map.set(std::string(key), map_node(std::string(inner), *old));
    }
  }
  if (!old->is_map()) {
    throw Error(where, in_quotes(key) + " has no keys inside it",
                "set the whole of it, as in --set " + std::string(key) + "=VALUE");
  }
  return *map.find(key);
}

/// Under `params`, bare text is read as `-p` reads it. Under `env`, no text is a value too.
Node value_to_set(std::string_view section, std::string_view name, std::string_view text,
                  const SourcePosition& where) {
  const Node value = parse_flag_value(text, where);
  if (section == "params" && value.is_scalar() && !value.quoted) {
    return parse_param_flag(std::string(name) + "=" + std::string(text));
  }
  if (section == "env" && !value.is_scalar()) {
    return text_node(std::string(text), where);
  }
  return text.empty() && section != "env" ? Node::scalar("null", where) : value;
}

}  // namespace

Node parse_flag_value(std::string_view text, const SourcePosition& where) {
  check_flag_text(text, where.source);
  // `{trial_dir}/{name}` is no map.
  const bool is_yaml =
      text.size() > 1 && is_listed(std::string{text.front(), text.back()}, R"([] {} '' "")") &&
      (text.front() != '{' || text == "{}" || text.find(": ") != std::string_view::npos);
  if (!is_yaml) {
    return Node::scalar(std::string(text), where);
  }
  Node value = parse_yaml(text, where.source);
  place_at(value, where);
  return value;
}

std::string_view top_key_of_setting(std::string_view flag) {
  return flag.substr(0, flag.find_first_of(".="));
}

bool is_target_setting(std::string_view flag) {
  return flag.starts_with("target.") || flag.starts_with("targets.");
}

void apply_setting(Node& map, std::string_view flag) {
  check_flag_text(flag, "--set");
  const std::size_t equals = flag.find('=');
  std::string_view key = flag.substr(0, equals);
  const std::vector<std::string_view> parts = split(key, '.');
  if (equals == std::string_view::npos || std::ranges::count(parts, "") > 0 ||
      std::ssize(parts) > deepest_nesting) {
    throw Error({"--set"}, in_quotes(flag) + " is not of the form key=value",
                "write it like --set grace=2m or --set target.partition=gpu");
  }
  const SourcePosition where{"--set " + printable(key)};
  Node* inner = &map;
  std::string_view section;
  // The names of parameters and metrics may have dots of their own.
  while (key.find('.') != std::string_view::npos && section != "params" && section != "metrics") {
    section = key.substr(0, key.find('.'));
    inner = &map_to_set_in(*inner, section, where);
    key.remove_prefix(section.size() + 1);
  }
  inner->set(std::string(key), value_to_set(section, key, flag.substr(equals + 1), where));
}

Node target_overrides_in(std::span<const std::string> flags) {
  Node overrides;
  for (const std::string& flag : flags) {
    if (is_target_setting(flag)) {
      apply_setting(overrides, flag);
    }
  }
  return overrides;
}

}  // namespace sweepq

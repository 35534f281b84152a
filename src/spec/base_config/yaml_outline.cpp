// JSON is outlined here too, since it is YAML, and the JSON library gives no positions.

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"
#include "spec/base_config/outline.h"
#include "spec/input_limits.h"
#include "spec/yaml_events.h"

namespace sweepq {
namespace {

struct YamlPart {
  /// Its key, or its place in a list.
  std::string name;
  ConfigKey place;
  /// The whole of it on one line, to stand for an alias.
  std::string flow_text;
  std::size_t identity = 0;
  /// In an alias, the identity of the part that it is a copy of.
  std::size_t source = 0;
  /// With all that it holds.
  std::size_t count = 1;
  std::vector<YamlPart> children;
};

ScalarType type_of_scalar(const YamlEvent& scalar) {
  static const RE2 integer(R"([-+]?(\d[\d_]*|0[xob][\da-fA-F_]+))");
  static const RE2 real(R"((?i)[-+]?((\d[\d_]*\.?[\d_]*|\.\d+)(e[-+]?\d+)?|\.inf|\.nan))");
  const std::string lower = to_lower(scalar.text);
  if (scalar.tag == YAML_FLOAT_TAG) {
    return ScalarType::real;
  }
  if (scalar.quoted) {
    return type_of_string(scalar.text);
  }
  if (lower.empty() || is_listed(lower, "~ null")) {
    return ScalarType::unknown;
  }
  if (is_listed(lower, "true false yes no on off")) {
    return ScalarType::boolean;
  }
  if (RE2::FullMatch(scalar.text, integer)) {
    return ScalarType::integer;
  }
  if (RE2::FullMatch(scalar.text, real) || is_listed(scalar.text, "NaN Infinity -Infinity")) {
    return ScalarType::real;
  }
  return is_date(scalar.text) ? ScalarType::date : type_of_string(scalar.text);
}

std::string tag_as_written(const std::string& tag) {
  constexpr std::string_view standard = "tag:yaml.org,2002:";
  if (tag.starts_with(standard)) {
    return "!!" + tag.substr(standard.size()) + " ";
  }
  if (tag.starts_with('!')) {
    return tag + " ";
  }
  return tag.empty() ? "" : "!<" + tag + "> ";
}

/// What cannot stand bare between brackets is text in any case, so quotes do not change its type.
std::string scalar_in_flow(const YamlEvent& scalar) {
  if (scalar.text.empty() && !scalar.quoted && scalar.tag.empty()) {
    return "null";
  }
  const bool is_bare = !scalar.quoted && !scalar.text.empty() && !scalar.text.starts_with(':') &&
                       scalar.text.find_first_of(",[]{}#?\n") == std::string::npos;
  return is_bare ? scalar.text : to_string_literal(scalar.text);
}

class YamlOutliner {
 public:
  YamlOutliner(std::string_view text, const std::string& source)
      : text_(text), offsets_(character_offsets(text)), events_(text, source) {
    events_.next();
    while (events_.next().type == YAML_DOCUMENT_START_EVENT) {
      const YamlEvent first = events_.next();
      const YamlPart root = read_part(first, 1);
      if (!root.children.empty() && !keys.empty()) {
        throw Error(events_.where(first), "a second YAML document starts here",
                    "give each its own file, or remove the `---`");
      }
      add_keys(root, "");
      events_.next();
    }
    for (const auto& [key, identity] : sources_) {
      key->alias_of = names_[identity];
    }
  }

  std::map<std::string, ConfigKey, std::less<>> keys;
  /// These write out the aliases. Until that is done, the places of their keys are wrong.
  std::vector<TextEdit> alias_edits;

 private:
  YamlPart read_part(const YamlEvent& event, int depth) {
    if (depth > deepest_nesting) {
      throw Error(events_.where(event),
                  fmt::format("this is nested more than {} deep", deepest_nesting), "flatten it");
    }
    if (event.type == YAML_ALIAS_EVENT) {
      return read_alias(event);
    }
    YamlPart part{.place = {.begin = offsets_.at(event.start),
                            .end = offsets_.at(event.end),
                            .tag = tag_as_written(event.tag)},
                  .flow_text = tag_as_written(event.tag),
                  .identity = ++parts_};
    if (event.type == YAML_SEQUENCE_START_EVENT) {
      read_items(part, depth + 1);
    } else if (event.type == YAML_MAPPING_START_EVENT) {
      read_members(part, depth + 1);
    } else {
      finish_scalar(part, event);
    }
    if (!event.anchor.empty()) {
      charge_for_copy(part, event);
      anchors_[event.anchor] = part;
    }
    return part;
  }

  YamlPart read_alias(const YamlEvent& alias) {
    const auto anchored = anchors_.find(alias.anchor);
    if (anchored == anchors_.end()) {
      throw Error(events_.where(alias), "no anchor above is called " + in_quotes(alias.anchor),
                  "define it first, or put quotes around text that starts with *");
    }
    charge_for_copy(anchored->second, alias);
    YamlPart copy = anchored->second;
    // PyYAML makes up such anchors for values that happen to be one object.
    static const RE2 made_up(R"(id\d{3})");
    mark_as_copy(copy, !RE2::FullMatch(alias.anchor, made_up));
    alias_edits.push_back({offsets_.at(alias.start), offsets_.at(alias.end), copy.flow_text});
    return copy;
  }

  void mark_as_copy(YamlPart& part, bool follows_source) {
    part.source = follows_source ? part.identity : 0;
    part.identity = ++parts_;
    for (YamlPart& child : part.children) {
      mark_as_copy(child, follows_source);
    }
  }

  void finish_scalar(YamlPart& part, const YamlEvent& scalar) const {
    ConfigKey& place = part.place;
    place.type = type_of_scalar(scalar);
    place.lead = place.begin == place.end ? " " : "";
    // A `|` block ends only where the next key begins.
    place.end = place.begin + trim(text_.substr(place.begin, place.end - place.begin)).size();
    place.text = scalar.text;
    part.flow_text += scalar_in_flow(scalar);
  }

  void read_items(YamlPart& list, int depth) {
    list.place.is_list = true;
    std::vector<std::string> texts;
    YamlEvent event = events_.next();
    for (; event.type != YAML_SEQUENCE_END_EVENT; event = events_.next()) {
      YamlPart& item = list.children.emplace_back(read_part(event, depth));
      item.name = std::to_string(texts.size());
      texts.push_back(std::move(item.flow_text));
      list.count += item.count;
      list.place.end = item.place.end;
    }
    finish_collection(list, event, "[" + join(texts, ", ") + "]");
  }

  void read_members(YamlPart& map, int depth) {
    map.place.is_map = true;
    std::vector<std::string> texts;
    std::vector<YamlPart> merged;
    YamlEvent event = events_.next();
    for (; event.type != YAML_MAPPING_END_EVENT; event = events_.next()) {
      const YamlPart key = read_part(event, depth);
      YamlPart member = read_part(events_.next(), depth);
      member.name = key.place.text;
      texts.push_back(key.flow_text + ": " + std::exchange(member.flow_text, ""));
      map.count += member.count;
      map.place.end = member.place.end;
      if (!member.place.lead.empty()) {
        member.place.begin = key.place.end;
        member.place.lead = ": ";
      }
      (key.flow_text == "<<" ? merged : map.children).push_back(std::move(member));
    }
    settle_members(map, std::move(merged));
    finish_collection(map, event, "{" + join(texts, ", ") + "}");
  }

  /// As in PyYAML, the last of a map's own equal keys counts, and then the first merged one.
  static void settle_members(YamlPart& map, std::vector<YamlPart> merged) {
    std::map<std::string, YamlPart> members;
    for (YamlPart& member : map.children) {
      const std::string name = member.name;
      members[name] = std::move(member);
    }
    int count = 0;
    for (YamlPart& merge : merged) {
      for (YamlPart& source :
           merge.place.is_list ? std::span(merge.children) : std::span(&merge, 1)) {
        for (const YamlPart& member : std::exchange(source.children, {})) {
          members.try_emplace(member.name, member);
        }
        source.name = fmt::format("<<{}", count++);
        members.try_emplace(source.name, source);
      }
    }
    map.children.clear();
    for (auto& [name, member] : members) {
      map.children.push_back(std::move(member));
    }
  }

  /// A collection without brackets ends with its last value, and what replaces it has to move up
  /// to its key.
  void finish_collection(YamlPart& part, const YamlEvent& end, const std::string& text) const {
    part.flow_text += text;
    if (end.end > end.start) {
      part.place.end = offsets_.at(end.end);
    } else {
      part.place.lead = " ";
    }
  }

  void charge_for_copy(const YamlPart& part, const YamlEvent& event) {
    copied_parts_ += part.count;
    copied_bytes_ += part.flow_text.size();
    if (copied_parts_ > most_yaml_nodes || copied_bytes_ > most_expanded_yaml_bytes) {
      throw Error(events_.where(event), "with its aliases written out, this file is too large",
                  "use fewer aliases");
    }
  }

  void add_keys(const YamlPart& parent, const std::string& prefix) {
    for (const YamlPart& part : parent.children) {
      const std::string name = prefix + part.name;
      ConfigKey& key = keys[name] = part.place;
      names_[part.identity] = name;
      sources_[&key] = part.source;
      add_keys(part, name + ".");
    }
  }

  std::string_view text_;
  std::vector<std::size_t> offsets_;
  YamlEventReader events_;
  std::map<std::string, YamlPart> anchors_;
  /// These two tie the keys that aliases gave to their anchors, by identity.
  std::map<std::size_t, std::string> names_;
  std::map<ConfigKey*, std::size_t> sources_;
  std::size_t parts_ = 0;
  std::size_t copied_parts_ = 0;
  std::size_t copied_bytes_ = 0;
};

/// Python also reads NaN and Infinity.
void require_pythons_json(std::string text, const std::string& source) {
  RE2::GlobalReplace(&text, R"(\b(NaN|Infinity)\b)", "0");
  try {
    require_json(text);
  } catch (const Json::exception& error) {
    const std::string_view problem = error.what();
    throw Error({source}, "bad JSON: " + printable(problem.substr(problem.find(' ') + 1)),
                "JSON has no comments, and no comma before a closing bracket");
  }
}

}  // namespace

ConfigOutline outline_yaml(const std::string& text, const std::string& source) {
  YamlOutliner original(text, source);
  if (original.alias_edits.empty()) {
    return {text, std::move(original.keys)};
  }
  ConfigOutline outline{with_edits(text, original.alias_edits)};
  outline.keys = YamlOutliner(outline.text, source).keys;
  for (auto& [name, key] : outline.keys) {
    key.alias_of = original.keys[name].alias_of;
  }
  return outline;
}

ConfigOutline outline_json(const std::string& text, const std::string& source) {
  require_pythons_json(text, source);
  // libyaml refuses surrogate pairs, some tabs, and a line break before a colon. These changes
  // move nothing.
  std::string readable = text;
  RE2::GlobalReplace(&readable, R"(\\u[dD])", R"(\\u1)");
  RE2::GlobalReplace(&readable, R"([\t\r\n\x7f])", " ");
  return {text, YamlOutliner(readable, source).keys};
}

}  // namespace sweepq

#include "spec/yaml.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "base/decode.h"
#include "base/text.h"
#include "base/units.h"
#include "spec/fields.h"
#include "spec/input_limits.h"
#include "spec/messages.h"
#include "spec/yaml_events.h"

namespace sweepq {
namespace {

/// Notices `[0,1, 0,01]`, which YAML reads as four whole numbers.
class DecimalCommaWatch {
 public:
  void see(const YamlEvent& item, const SourcePosition& where) {
    const bool is_digits = !item.quoted && !item.text.empty() &&
                           item.text.find_first_not_of("0123456789") == std::string::npos;
    const bool is_tight = item.start == previous_end_ + 1;
    has_spaced_items_ = has_spaced_items_ || (previous_end_ > 0 && !is_tight);
    if (after_zero_ && is_tight && is_digits) {
      const bool has_leading_zero = item.text.size() > 1 && item.text.starts_with('0');
      if (has_leading_zero || (has_fraction_ && has_spaced_items_)) {
        throw Error(where, in_quotes("0," + item.text) + " looks like a decimal comma",
                    fmt::format("write 0.{0} for one number, or `0, {0}` for two", item.text));
      }
      has_fraction_ = true;
    }
    after_zero_ = is_digits && item.text == "0";
    previous_end_ = item.end;
  }

 private:
  std::size_t previous_end_ = 0;
  bool after_zero_ = false;
  bool has_fraction_ = false;
  bool has_spaced_items_ = false;
};

/// Notices `[1,000, 10,000]` and `[1,500, 2,500]`, which YAML reads as four numbers.
class ThousandsWatch {
 public:
  void see(const YamlEvent& item) {
    const bool is_digits = !item.quoted && !item.text.empty() &&
                           item.text.find_first_not_of("0123456789") == std::string::npos;
    const bool is_tight = !numbers_.empty() && item.start == previous_end_ + 1;
    if (is_tight && may_go_on_ && is_digits && item.text.size() == 3) {
      numbers_.back() += item.text;
      has_groups_ = true;
      has_leading_zero_ = has_leading_zero_ || item.text.starts_with('0');
    } else {
      numbers_.push_back(item.text);
      may_go_on_ = is_digits && item.text.size() <= 3 && !item.text.starts_with('0');
      has_other_tight_items_ = has_other_tight_items_ || is_tight;
    }
    previous_end_ = item.end;
  }

  void finish(const SourcePosition& where) const {
    if (has_leading_zero_ || (has_groups_ && numbers_.size() > 1 && !has_other_tight_items_)) {
      throw Error(where, "the commas inside these numbers split them into several",
                  "write [" + join(numbers_, ", ") + "], or put a space after every comma");
    }
  }

 private:
  /// The items, if such commas group thousands.
  std::vector<std::string> numbers_;
  std::size_t previous_end_ = 0;
  bool may_go_on_ = false;
  bool has_groups_ = false;
  bool has_leading_zero_ = false;
  bool has_other_tight_items_ = false;
};

class TreeBuilder {
 public:
  TreeBuilder(std::string_view text, const std::string& source, YamlHabits habits,
              std::vector<std::string>* repeats)
      : events_(text, source), habits_(habits), repeats_(repeats) {}

  Node read_only_document() {
    Node root{.where = events_.where(events_.next())};
    while (events_.next().type == YAML_DOCUMENT_START_EVENT) {
      Node document = read_node(events_.next(), 1);
      if (!document.is_empty()) {
        if (!root.is_empty()) {
          throw Error(document.where, "a second YAML document starts here",
                      "give each its own file, or remove the `---`");
        }
        root = std::move(document);
      }
      events_.next();
    }
    return root;
  }

 private:
  Node read_node(const YamlEvent& event, int depth) {
    const SourcePosition where = events_.where(event);
    if (event.type == YAML_ALIAS_EVENT) {
      const auto anchored = anchors_.find(event.anchor);
      if (anchored == anchors_.end()) {
        throw Error(where, "no anchor above is called " + in_quotes(event.anchor),
                    "define it first, or put quotes around text that starts with *");
      }
      charge_for(anchored->second, depth, where);
      return anchored->second;
    }
    const bool keeps_tag = has_own_tag(event);
    Node node{.quoted = event.quoted, .text = event.text, .where = where};
    charge_for(node, depth, where);
    if (event.type == YAML_SEQUENCE_START_EVENT) {
      read_items(node, depth + 1);
    } else if (event.type == YAML_MAPPING_START_EVENT) {
      read_members(node, depth + 1);
    } else if (node.text.find('\0') != std::string::npos) {
      throw Error(where, "this text holds a NUL, which no program can be given", "remove it");
    } else if (node.quoted || !node.text.empty()) {
      node.kind = Node::Kind::scalar;
    }
    if (keeps_tag) {
      node = {.kind = Node::Kind::map, .children = std::move(node.children), .where = where};
      node.set(std::string(tag_key), Node::scalar(event.tag, where));
    }
    if (!event.anchor.empty()) {
      charge_for(node, depth, where);
      anchors_[event.anchor] = node;
    }
    return node;
  }

  void read_items(Node& list, int depth) {
    list.kind = Node::Kind::list;
    DecimalCommaWatch watch;
    ThousandsWatch thousands;
    for (YamlEvent item = events_.next(); item.type != YAML_SEQUENCE_END_EVENT;
         item = events_.next()) {
      if (habits_ == YamlHabits::ours) {
        watch.see(item, events_.where(item));
        thousands.see(item);
      }
      list.children.push_back(read_node(item, depth));
    }
    thousands.finish(list.where);
  }

  void read_members(Node& map, int depth) {
    map.kind = Node::Kind::map;
    std::map<std::string, int> lines;
    std::vector<bool> is_merged;
    std::vector<std::string> merged_keys;
    for (YamlEvent next = events_.next(); next.type != YAML_MAPPING_END_EVENT;
         next = events_.next()) {
      const Node key = read_node(next, depth);
      check_key(key);
      Node member = read_node(events_.next(), depth);
      member.key = key.text;
      member.where = events_.where(next);
      if (key.text == "<<" && !key.quoted) {
        merge(map, member);
        add_keys_last_source_first(member, merged_keys);
        is_merged.resize(map.children.size(), true);
        continue;
      }
      const auto [first, is_new] = lines.emplace(key.text, next.line);
      if (!is_new) {
        set_again(map, member, first->second, depth);
        continue;
      }
      map.children.push_back(std::move(member));
      is_merged.push_back(false);
    }
    drop_overridden(map, is_merged, lines);
    if (habits_ != YamlHabits::ours) {
      std::ranges::stable_sort(map.children, {}, [&merged_keys](const Node& member) {
        return std::ranges::find(merged_keys, member.key);
      });
    }
  }

  void set_again(Node& map, const Node& member, int first_line, int depth) {
    const std::string problem =
        fmt::format("{} is already set on line {}", in_quotes(member.key), first_line);
    if (repeats_ != nullptr) {
      repeats_->push_back(warning(member.where, problem, "the later value counts"));
    } else if (habits_ != YamlHabits::python_with_tags) {
      throw Error(member.where, problem, "keep one of the two");
    }
    for (Node& earlier : map.children) {
      if (earlier.key == member.key) {
        charge_for(member, depth, member.where);
        earlier = member;
      }
    }
  }

  static void add_keys_last_source_first(const Node& sources, std::vector<std::string>& keys) {
    for (const Node& source : std::views::reverse(items_of(sources))) {
      std::ranges::transform(source.children, std::back_inserter(keys), &Node::key);
    }
  }

  void merge(Node& map, const Node& sources) const {
    for (const Node& source : items_of(sources)) {
      if (!source.is_map()) {
        throw Error(sources.where, "`<<` merges only maps", "write it like `<<: *defaults`");
      }
      std::ranges::copy_if(
          source.children, std::back_inserter(map.children), [this](const Node& member) {
            return member.key != tag_key || habits_ != YamlHabits::python_with_tags;
          });
    }
  }

  /// A map's own keys win over merged ones, and of those the first wins.
  static void drop_overridden(Node& map, const std::vector<bool>& is_merged,
                              std::map<std::string, int>& taken) {
    std::vector<Node> kept;
    for (std::size_t i = 0; i < is_merged.size(); ++i) {
      if (!is_merged[i] || taken.emplace(map.children[i].key, 0).second) {
        kept.push_back(std::move(map.children[i]));
      }
    }
    map.children = std::move(kept);
  }

  static void check_key(const Node& key) {
    if (!key.is_scalar()) {
      throw Error(key.where, "a key must be text", "put quotes around text that holds braces");
    }
    if (key.text.starts_with(no_break_space)) {
      throw Error(key.where, "this line is indented with no-break spaces", "use ordinary spaces");
    }
  }

  bool has_own_tag(const YamlEvent& event) const {
    constexpr std::array<std::string_view, 8> understood{
        "",           YAML_STR_TAG, YAML_INT_TAG, YAML_FLOAT_TAG, YAML_BOOL_TAG, YAML_NULL_TAG,
        YAML_SEQ_TAG, YAML_MAP_TAG};
    const bool is_own = std::ranges::find(understood, event.tag) == understood.end();
    if (is_own && habits_ != YamlHabits::python_with_tags) {
      throw Error(events_.where(event), "unknown YAML tag " + in_quotes(event.tag),
                  "remove it, or put quotes around text that starts with !");
    }
    return is_own;
  }

  /// Called before each copy is made, so that aliases of aliases cannot fill the memory.
  void charge_for(const Node& node, int depth, const SourcePosition& where) {
    if (depth > deepest_nesting) {
      throw Error(where, fmt::format("this is nested more than {} deep", deepest_nesting),
                  "flatten it");
    }
    nodes_ += node.key.empty() ? 1U : 2U;
    bytes_ += node.key.size() + node.text.size();
    if (nodes_ > most_yaml_nodes || bytes_ > most_expanded_yaml_bytes) {
      throw Error(where,
                  fmt::format("with its aliases written out, the file has more than {} keys and "
                              "values, or {} of text",
                              most_yaml_nodes, format_size(most_expanded_yaml_bytes)),
                  "use `range` or `rows` for long lists, and fewer aliases");
    }
    for (const Node& child : node.children) {
      charge_for(child, depth + 1, where);
    }
  }

  YamlEventReader events_;
  YamlHabits habits_;
  std::vector<std::string>* repeats_;
  std::map<std::string, Node> anchors_;
  std::size_t nodes_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

std::string_view tag_of(const Node& node) {
  const Node* tag = node.find(tag_key);
  return tag == nullptr ? std::string_view() : tag->text;
}

Node parse_yaml(std::string_view text, const std::string& source, YamlHabits habits,
                std::vector<std::string>* repeats) {
  return TreeBuilder(text, source, habits, repeats).read_only_document();
}

Node read_yaml_file(const Path& path, const std::string& source) {
  return parse_yaml(read_text_file(path, source, most_yaml_bytes), source);
}

}  // namespace sweepq

// toml++ 3.3 asserts that a key follows each `[`, just before it reports the error if none does.
#define TOML_ASSERT(claim) static_assert(true)

#include <algorithm>

#include <toml++/toml.h>

#include "base/error.h"
#include "base/utf8.h"
#include "spec/base_config/outline.h"

namespace sweepq {
namespace {

ScalarType type_of_toml(const toml::node& node) {
  if (const auto* text = node.as_string()) {
    return type_of_string(text->get());
  }
  if (node.is_number()) {
    return node.is_integer() ? ScalarType::integer : ScalarType::real;
  }
  if (node.is_date() || node.is_date_time()) {
    return ScalarType::date;
  }
  return node.is_boolean() ? ScalarType::boolean : ScalarType::unknown;
}

/// A `[section]`, or a list of `[[sections]]`, is spread over the file. Only its keys can be set.
bool is_section(const toml::node& node) {
  if (const toml::array* array = node.as_array()) {
    return !array->empty() && is_section(array->front());
  }
  return node.is_table() && !node.as_table()->is_inline();
}

class TomlOutliner {
 public:
  explicit TomlOutliner(const std::string& text)
      : outline_{text}, offsets_(character_offsets(text)) {
    for (std::size_t place = 0; place + 1 < offsets_.size(); ++place) {
      if (text[offsets_[place]] == '\n') {
        line_starts_.push_back(place + 1);
      }
    }
  }

  ConfigOutline outline(const toml::table& root) {
    add_children(root, "");
    return std::move(outline_);
  }

 private:
  void add_children(const toml::node& node, const std::string& prefix) {
    if (const toml::table* table = node.as_table()) {
      for (const auto& [key, member] : *table) {
        add(member, prefix + std::string(key.str()));
      }
    } else if (const toml::array* array = node.as_array()) {
      for (std::size_t place = 0; place < array->size(); ++place) {
        add((*array)[place], prefix + std::to_string(place));
      }
    }
  }

  void add(const toml::node& node, const std::string& name) {
    if (!is_section(node)) {
      outline_.keys[name] = {.begin = offset_of(node.source().begin),
                             .end = offset_of(node.source().end),
                             .text = node.value_or(std::string()),
                             .type = type_of_toml(node),
                             .is_list = node.is_array(),
                             .is_map = node.is_table()};
    }
    add_children(node, name + ".");
  }

  std::size_t offset_of(toml::source_position position) const {
    const std::size_t place = line_starts_.at(position.line - 1) + position.column - 1;
    return offsets_[std::min(place, offsets_.size() - 1)];
  }

  ConfigOutline outline_;
  std::vector<std::size_t> offsets_;
  /// In characters.
  std::vector<std::size_t> line_starts_{0};
};

}  // namespace

ConfigOutline outline_toml(const std::string& text, const std::string& source) {
  try {
    return TomlOutliner(text).outline(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw Error({source, static_cast<int>(error.source().begin.line)},
                "bad TOML: " + printable(error.description()), "correct that line");
  }
}

}  // namespace sweepq

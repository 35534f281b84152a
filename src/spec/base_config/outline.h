#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "spec/literal.h"

// Where the values lie in a config file's text. A trial's copy differs from that text only there,
// so comments survive, and no other value can change its type.

namespace sweepq {

struct ConfigKey {
  /// The bytes that a new value replaces.
  std::size_t begin = 0;
  std::size_t end = 0;
  /// What goes before a new value.
  std::string lead;
  /// In YAML, such as `!!python/tuple` or `!include`, with a space after it.
  std::string tag;
  /// The value, if it is text.
  std::string text;
  ScalarType type = ScalarType::unknown;
  bool is_list = false;
  bool is_map = false;
  /// In YAML, the key that it has its value from, by an alias or a merge.
  std::string alias_of;
};

struct ConfigOutline {
  /// The file's text, with YAML's aliases written out.
  std::string text;
  /// By dotted name. The items of a list count from 0, and so do the maps that one merges: `<<0`.
  std::map<std::string, ConfigKey, std::less<>> keys;
};

/// `source` names the file in errors.
ConfigOutline outline_yaml(const std::string& text, const std::string& source);
ConfigOutline outline_json(const std::string& text, const std::string& source);
ConfigOutline outline_toml(const std::string& text, const std::string& source);

struct TextEdit {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string text;
};

/// The edits must not overlap.
std::string with_edits(std::string_view text, std::vector<TextEdit> edits);

/// The offset in bytes of each character, and last that of the end. Parsers count characters.
std::vector<std::size_t> character_offsets(std::string_view text);

/// Unknown for text that only stands in for a value, as OmegaConf's `???` and `${lr}` do.
ScalarType type_of_string(std::string_view text);

}  // namespace sweepq

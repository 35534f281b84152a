#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <yaml.h>

#include "base/error.h"

namespace sweepq {

inline constexpr std::string_view no_break_space = "\u00A0";

/// What we need of a libyaml event.
struct YamlEvent {
  yaml_event_type_t type = YAML_NO_EVENT;
  int line = 0;
  /// Counted in characters from the start of the text.
  std::size_t start = 0;
  std::size_t end = 0;
  std::string anchor;
  std::string tag;
  std::string text;
  bool quoted = false;
};

/// `text` must outlive it.
class YamlEventReader {
 public:
  YamlEventReader(std::string_view text, std::string source);
  YamlEventReader(const YamlEventReader&) = delete;
  YamlEventReader& operator=(const YamlEventReader&) = delete;
  ~YamlEventReader() { yaml_parser_delete(&parser_); }

  /// Throws at a syntax error.
  YamlEvent next();

  SourcePosition where(const YamlEvent& event) const { return {source_, event.line}; }

 private:
  Error syntax_error() const;

  std::string_view text_;
  std::string source_;
  yaml_parser_t parser_{};
};

}  // namespace sweepq

#include "spec/yaml_events.h"

#include <algorithm>
#include <new>
#include <utility>

#include <fmt/format.h>

namespace sweepq {
namespace {

std::string text_or_empty(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

// NOLINTBEGIN(*-union-access): libyaml's events are tagged unions.
YamlEvent copy_event(const yaml_event_t& raw) {
  YamlEvent event{.type = raw.type,
                  .line = static_cast<int>(raw.start_mark.line) + 1,
                  .start = raw.start_mark.index,
                  .end = raw.end_mark.index};
  if (raw.type == YAML_ALIAS_EVENT) {
    event.anchor = text_or_empty(raw.data.alias.anchor);
  } else if (raw.type == YAML_SCALAR_EVENT) {
    event.anchor = text_or_empty(raw.data.scalar.anchor);
    event.tag = text_or_empty(raw.data.scalar.tag);
    event.text.assign(raw.data.scalar.value, raw.data.scalar.value + raw.data.scalar.length);
    event.quoted = raw.data.scalar.style != YAML_PLAIN_SCALAR_STYLE || event.tag == YAML_STR_TAG;
  } else if (raw.type == YAML_SEQUENCE_START_EVENT) {
    event.anchor = text_or_empty(raw.data.sequence_start.anchor);
    event.tag = text_or_empty(raw.data.sequence_start.tag);
  } else if (raw.type == YAML_MAPPING_START_EVENT) {
    event.anchor = text_or_empty(raw.data.mapping_start.anchor);
    event.tag = text_or_empty(raw.data.mapping_start.tag);
  }
  return event;
}
// NOLINTEND(*-union-access)

std::string_view line_of(std::string_view text, std::size_t index) {
  for (; index > 0 && !text.empty(); --index) {
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  }
  return text.substr(0, text.find('\n'));
}

std::string_view advice_for(std::string_view problem, std::string_view text, std::size_t index) {
  const std::string_view line = line_of(text, index);
  const auto mentions = [problem](std::string_view part) {
    return problem.find(part) != std::string_view::npos;
  };
  const std::string_view indent = line.substr(0, line.find_first_not_of(" \t"));
  if (indent.find('\t') != std::string_view::npos) {
    return "indent with spaces, not tabs";
  }
  if (text.find(no_break_space) != std::string_view::npos) {
    return "if the file's no-break spaces are not in text, replace them with ordinary ones";
  }
  if (mentions("escape") || mentions("hexdecimal")) {
    return "use single quotes around text that holds backslashes";
  }
  if (mentions("end of stream")) {
    return "close the quotes";
  }
  return "check the indentation and brackets, and put quotes around text that holds braces or `: `";
}

}  // namespace

YamlEventReader::YamlEventReader(std::string_view text, std::string source)
    : text_(text), source_(std::move(source)) {
  if (yaml_parser_initialize(&parser_) == 0) {
    throw std::bad_alloc();
  }
  const char* bytes = text.empty() ? "" : text.data();
  yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(bytes),
                               text.size());
}

YamlEvent YamlEventReader::next() {
  yaml_event_t raw{};
  if (yaml_parser_parse(&parser_, &raw) == 0) {
    throw syntax_error();
  }
  YamlEvent event = copy_event(raw);
  yaml_event_delete(&raw);
  return event;
}

Error YamlEventReader::syntax_error() const {
  std::string problem = parser_.problem == nullptr ? "out of memory" : parser_.problem;
  if (parser_.error == YAML_READER_ERROR) {
    const auto line = std::ranges::count(text_.substr(0, parser_.problem_offset), '\n') + 1;
    return {{source_, static_cast<int>(line)}, "bad YAML: " + problem, "remove that character"};
  }
  const std::size_t line = parser_.problem_mark.line;
  const std::string_view advice = advice_for(problem, text_, line);
  if (parser_.context != nullptr && parser_.context_mark.line != line) {
    problem += fmt::format(" {} from line {}", parser_.context, parser_.context_mark.line + 1);
  }
  return {{source_, static_cast<int>(line) + 1}, "bad YAML: " + problem, advice};
}

}  // namespace sweepq

#include "spec/script_template.h"

#include <algorithm>

#include "base/characters.h"
#include "base/text.h"
#include "spec/messages.h"
#include "spec/script_job.h"

namespace sweepq {
namespace {

constexpr std::string_view directive = "#SBATCH";

/// Follows sbatch along a directive. A backslash protects the next character, even in quotes.
struct DirectiveState {
  char open_quote = 0;
  bool is_escaped = false;
  bool is_comment = false;
  bool has_begun = false;

  void read(std::string_view text) {
    for (const char c : text) {
      if (!std::exchange(has_begun, true) || std::exchange(is_escaped, false) || is_comment) {
        continue;
      }
      if (c == '\\') {
        is_escaped = true;
      } else if (open_quote != 0) {
        open_quote = c == open_quote ? '\0' : open_quote;
      } else if (c == '"' || c == '\'') {
        open_quote = c;
      } else {
        is_comment = c == '#';
      }
    }
  }
};

Template read_line(std::string_view text, const SourcePosition& where) {
  Template line{.source = std::string(text), .where = where};
  if (!text.starts_with(directive)) {
    line.append(text);
    return line;
  }
  const Template parsed = parse_template(text, where);
  line.lookalikes = parsed.lookalikes;
  DirectiveState state;
  for (std::size_t i = 0; i < parsed.placeholders.size(); ++i) {
    const Placeholder& placeholder = parsed.placeholders[i];
    line.append(parsed.literals[i]);
    state.read(parsed.literals[i]);
    if (state.is_escaped) {
      throw Error(where, to_string(placeholder) + " stands after a backslash", "remove that");
    }
    if (state.is_comment) {
      line.append(to_string(placeholder));
    } else {
      line.append(placeholder);
    }
  }
  line.append(parsed.literals.back());
  return line;
}

void refuse_line_break(std::string_view text, const SourcePosition& where) {
  if (text.find_first_of("\r\n") != std::string_view::npos) {
    throw Error(where, in_quotes(text) + " holds a line break, so it cannot be in an #SBATCH line",
                "give a value of one line");
  }
}

std::string escaped_for_quotes(std::string_view text) {
  return with_backslashes(text, R"(\"')");
}

}  // namespace

ScriptHeading::ScriptHeading(std::string_view& text, const std::string& source) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    if (!trim(line).empty() && !trim(line).starts_with('#')) {
      return;
    }
    lines_.push_back(read_line(line, {source, static_cast<int>(lines_.size()) + 1}));
    text.remove_prefix(line.size());
  }
}

std::string ScriptHeading::fill(const Resolver& resolve) const {
  std::string heading;
  for (const Template& line : lines_) {
    DirectiveState state;
    for (std::size_t i = 0; i < line.placeholders.size(); ++i) {
      state.read(line.literals[i]);
      heading += line.literals[i];
      const std::string value = join(resolve(line.placeholders[i], line.where), " ");
      refuse_line_break(value, line.where);
      if (line.placeholders[i].is_raw()) {
        heading += value;
      } else {
        heading += state.open_quote != 0 ? escaped_for_quotes(value) : quote_for_directive(value);
      }
    }
    heading += line.literals.back();
  }
  return heading;
}

std::string quote_for_directive(std::string_view text) {
  refuse_line_break(text, {"#SBATCH"});
  const bool is_plain = !text.empty() && text.find_first_of(" \t\v\f\"'\\#") == std::string::npos;
  return is_plain ? std::string(text) : '"' + escaped_for_quotes(text) + '"';
}

}  // namespace sweepq

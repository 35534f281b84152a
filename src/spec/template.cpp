#include "spec/template.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include "base/characters.h"
#include "base/text.h"
#include "spec/arguments.h"
#include "spec/messages.h"
#include "spec/notation.h"
#include "spec/value_format.h"

namespace sweepq {
namespace {

bool starts_name(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalpha(byte) != 0 || c == '_' || c == '+' || byte >= 0x80;
}

bool continues_name(char c) {
  return starts_name(c) || std::string_view("0123456789./-@").find(c) != std::string_view::npos;
}

bool is_format(std::string_view format) {
  return format == "raw" || is_args_style(format) || is_notation(format) || is_value_format(format);
}

/// What the braces at the start of `text` hold, if it has the shape of a placeholder.
std::optional<Placeholder> placeholder_at(std::string_view text) {
  const std::size_t end = text.find_first_of("{} \t\n\"'", 1);
  if (!text.starts_with('{') || end == std::string_view::npos || text[end] != '}') {
    return std::nullopt;
  }
  const std::string_view inside = text.substr(1, end - 1);
  const std::string_view name = inside.substr(0, inside.find(':'));
  const std::string_view format = inside.substr(std::min(name.size() + 1, inside.size()));
  if (!is_name(name) || inside.ends_with(':') || format.find(':') != std::string_view::npos) {
    return std::nullopt;
  }
  return Placeholder{std::string(name), std::string(format)};
}

/// Handles the brace at the start of `rest`, and returns how much of `rest` that took.
std::size_t parse_brace(std::string_view rest, Template& parsed) {
  if (const auto inner = placeholder_at(rest.substr(1))) {
    const std::string literal = to_string(*inner);
    if (rest.substr(1 + literal.size()).starts_with('}')) {
      parsed.append(literal);
      return literal.size() + 2;
    }
  }
  const bool is_shell_variable = parsed.literals.back().ends_with('$');
  auto placeholder = is_shell_variable ? std::nullopt : placeholder_at(rest);
  if (placeholder && is_format(placeholder->format)) {
    const std::size_t length = to_string(*placeholder).size();
    const std::string& before = parsed.literals.back();
    placeholder->stands_alone =
        (before.empty() ? parsed.placeholders.empty() : is_one_of(before.back(), " \t\n'\"")) &&
        (length == rest.size() || is_one_of(rest[length], " \t\n'\";&|)"));
    parsed.append(std::move(*placeholder));
    return length;
  }
  if (placeholder) {
    parsed.lookalikes.push_back(std::move(*placeholder));
  }
  parsed.append("{");
  return 1;
}

std::string word_of(const Value& value, const Placeholder& placeholder,
                    const SourcePosition& where) {
  std::string spelling = to_string(value);
  if (placeholder.format.empty() || placeholder.is_raw()) {
    return spelling;
  }
  auto formatted = format_value(spelling, placeholder.format);
  if (!formatted) {
    throw Error(where, to_string(placeholder) + " cannot format " + in_quotes(spelling),
                "use a format that suits every value, or none");
  }
  return std::move(*formatted);
}

}  // namespace

bool Template::is_lone_placeholder() const {
  return placeholders.size() == 1 && literals[0].empty() && literals[1].empty();
}

void Template::append(Placeholder placeholder) {
  placeholders.push_back(std::move(placeholder));
  literals.emplace_back();
}

void Template::append(const Template& other) {
  for (std::size_t i = 0; i < other.placeholders.size(); ++i) {
    append(other.literals[i]);
    append(other.placeholders[i]);
  }
  append(other.literals.back());
  lookalikes.insert(lookalikes.end(), other.lookalikes.begin(), other.lookalikes.end());
}

Template parse_template(std::string_view text, SourcePosition where) {
  Template parsed{.source = std::string(text), .where = std::move(where)};
  while (true) {
    const std::size_t brace = text.find('{');
    parsed.append(text.substr(0, brace));
    if (brace == std::string_view::npos) {
      return parsed;
    }
    text.remove_prefix(brace + parse_brace(text.substr(brace), parsed));
  }
}

std::string escape_placeholders(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const auto placeholder = text.starts_with('{') ? placeholder_at(text) : std::nullopt;
    const std::string piece(placeholder ? to_string(*placeholder) : text.substr(0, 1));
    escaped += placeholder ? "{" + piece + "}" : piece;
    text.remove_prefix(piece.size());
  }
  return escaped;
}

bool is_name(std::string_view text) {
  // `{a..z}` belongs to the shell.
  return !text.empty() && starts_name(text.front()) && std::ranges::all_of(text, continues_name) &&
         text.find("..") == std::string_view::npos;
}

std::string to_string(const Placeholder& placeholder) {
  return "{" + placeholder.name + (placeholder.format.empty() ? "" : ":") + placeholder.format +
         "}";
}

Words words_of(const Value& value, const Placeholder& placeholder, const SourcePosition& where) {
  if (is_notation(placeholder.format)) {
    return write_in_notation(value, placeholder.name, placeholder.format);
  }
  Words words;
  if (value.kind != Value::Kind::list) {
    words.push_back(word_of(value, placeholder, where));
  }
  for (const Value& item : value.items) {
    words.push_back(word_of(item, placeholder, where));
  }
  return words;
}

std::string fill(const Template& text, const Resolver& resolve) {
  std::string filled = text.literals.front();
  for (std::size_t i = 0; i < text.placeholders.size(); ++i) {
    filled += join(resolve(text.placeholders[i], text.where), " ");
    filled += text.literals[i + 1];
  }
  return filled;
}

Words fill_words(const Template& text, const Resolver& resolve) {
  return text.is_lone_placeholder() ? resolve(text.placeholders.front(), text.where)
                                    : Words{fill(text, resolve)};
}

MissingValue::MissingValue(const SourcePosition& where, std::string name)
    : Error(where, "some trials have no value for " + in_quotes(name),
            "set it in every case, or give it a default in `params`"),
      name_(std::move(name)) {}

}  // namespace sweepq

#include "spec/arguments.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/format.h>

#include "base/characters.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "spec/literal.h"
#include "spec/messages.h"

namespace sweepq {
namespace {

/// By argparse's rule, which lets only `-1`, `-.5` and `-0.5` pass as values.
bool looks_like_option(std::string_view word) {
  if (!word.starts_with('-') || word.size() == 1) {
    return false;
  }
  return word.find_first_not_of("0123456789.", 1) != std::string_view::npos ||
         word.ends_with('.') || std::ranges::count(word, '.') > 1;
}

bool is_padded(std::string_view text) {
  return trim(text).size() != text.size();
}

bool is_plain_in_hydra(std::string_view text) {
  for (; !text.empty(); text.remove_prefix(1)) {
    if (const std::size_t end = text.find('}');
        text.starts_with("${") && end != std::string_view::npos) {
      text.remove_prefix(end);
    } else if (!is_word_character(text[0]) && !is_one_of(text[0], "/-+.$%*@?|: ")) {
      return false;
    }
  }
  return true;
}

/// Inside Hydra's quotes, backslashes are special only before a quote.
std::string in_hydra_quotes(std::string_view text) {
  std::string quoted = "'";
  std::size_t backslashes = 0;
  for (const char c : text) {
    quoted.append(c == '\'' ? backslashes + 1 : 0, '\\') += c;
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  return quoted.append(backslashes, '\\') + "'";
}

std::string as_hydra_item(const std::string& text) {
  return !text.empty() && !is_padded(text) && is_plain_in_hydra(text) ? text
                                                                      : in_hydra_quotes(text);
}

/// Programs read `[a,b]` as YAML, JSON or Python, and all of these know JSON's strings.
std::string as_yaml_item(const std::string& text) {
  const bool is_plain = !text.empty() && !is_padded(text) && text.find(": ") == std::string::npos &&
                        text.find_first_of(",[]{}#'\"\n") == std::string::npos;
  return is_plain ? text : to_text(Json(text));
}

std::string in_brackets(const Value& value, std::string (*as_item)(const std::string&)) {
  if (value.kind != Value::Kind::list) {
    return as_item(value.text);
  }
  std::vector<std::string> items;
  items.reserve(value.items.size());
  for (const Value& item : value.items) {
    items.push_back(in_brackets(item, as_item));
  }
  return "[" + join(items, ",") + "]";
}

/// A flag or a CSV cell has no other way to hold a list or a map than as such text.
bool is_enclosed(std::string_view text) {
  return text.size() > 1 && is_listed(std::string{text.front(), text.back()}, R"([] {} '' "")");
}

/// Hydra and jsonargparse would take Python's `None` for text.
Value with_null_for_none(Value value) {
  if (value.text == "None") {
    value.text = "null";
  }
  std::ranges::transform(value.items, value.items.begin(), with_null_for_none);
  return value;
}

/// `words` are an option and the items of its value.
Words with_inner_lists_whole(Words words, const Value& value) {
  for (std::size_t i = 0; i < value.items.size(); ++i) {
    if (value.items[i].kind == Value::Kind::list) {
      words[i + 1] = in_brackets(value.items[i], as_yaml_item);
    }
  }
  return words;
}

/// Most values are written alike by every rule, and a million trials should not pay for the others.
bool is_ordinary(const Value& value) {
  return value.kind == Value::Kind::text && value.text != "None" &&
         !looks_like_option(value.text) && !is_padded(value.text) && is_plain_in_hydra(value.text);
}

}  // namespace

bool is_args_style(std::string_view format) {
  return format == "equals" || format == "hydra" || format == "papermill";
}

Params with_sections_first(const Params& params) {
  Params ordered;
  for (const Param& param : params) {
    const auto is_inside_it = [&](const Param& one) {
      return one.name.starts_with(param.name + ".");
    };
    ordered.insert(std::ranges::find_if(ordered, is_inside_it), param);
  }
  return ordered;
}

Words verbatim_words(const Param& param, std::string_view style) {
  const Value& value = param.value;
  if (!style.empty()) {
    return {(style == "equals" ? "--" : "") + param.name + "=" + to_string(value)};
  }
  if (value.kind == Value::Kind::boolean && !is_true(value)) {
    return {};
  }
  Words words{"--" + param.name};
  if (value.kind == Value::Kind::text) {
    words.push_back(value.text);
  }
  for (const Value& item : value.items) {
    words.push_back(to_string(item));
  }
  return words;
}

std::string without_exponent_if_negative(const std::string& word) {
  const std::optional<double> number = looks_like_option(word) ? parse_number(word) : std::nullopt;
  if (!number) {
    return word;
  }
  std::array<char, 400> digits{};  // Room for the smallest and the largest number.
  const std::string text(
      digits.data(),
      std::to_chars(digits.begin(), digits.end(), *number, std::chars_format::fixed).ptr);
  return text.find('.') == std::string::npos ? text + ".0" : text;
}

Words Arguments::words_for(const Param& param, std::string_view style) const {
  const auto& [name, value] = param;
  if (style == "papermill") {
    return {"-y", name + ": " + to_literal(value, Syntax::yaml, {}, quoted_texts).value()};
  }
  if (parser.is_hydra && style.empty() && !is_listed(name, "config-name config-path config-dir")) {
    style = "hydra";
  }
  if (style != "hydra" && !parser.booleans.empty()) {
    if (const auto found = parser.booleans.find(name + "=" + to_lower(value.text));
        found != parser.booleans.end()) {
      return found->second;
    }
  }
  if (is_verbatim || is_ordinary(value)) {
    return verbatim_words(param, style);
  }
  if ((style == "hydra" || parser.is_jsonargparse) && !quoted_texts.contains("None")) {
    if (const Value with_null = with_null_for_none(value); with_null != value) {
      return words_for({name, with_null}, style);
    }
  }
  if (style == "hydra") {
    const bool is_hydras_own = is_enclosed(value.text) && !quoted_texts.contains(value.text);
    return {name + "=" + (is_hydras_own ? value.text : in_brackets(value, as_hydra_item))};
  }
  if (value.kind == Value::Kind::boolean) {
    return verbatim_words(param, style);
  }
  if (style == "equals") {
    const bool is_list = value.kind == Value::Kind::list;
    return {"--" + name + "=" + (is_list ? in_brackets(value, as_yaml_item) : value.text)};
  }
  if (parser.takes_lists_whole && value.kind == Value::Kind::list) {
    return {"--" + name, in_brackets(value, as_yaml_item)};
  }
  Words words = with_inner_lists_whole(verbatim_words(param, style), value);
  return parser.is_hand_written ? words : unlike_options(std::move(words), name);
}

/// `words` are an option and its values, of which a parser must take none for another option.
Words Arguments::unlike_options(Words words, const std::string& name) const {
  if (words.size() == 2 && looks_like_option(words[1])) {
    return {words[0] + "=" + words[1]};
  }
  for (std::string& item : std::span(words).subspan(1)) {
    item = without_exponent_if_negative(item);
    if (parser.is_argparse && looks_like_option(item) && item.find(' ') == std::string::npos) {
      throw Error(where,
                  "the script would take " + in_quotes(item) + " in the list " + in_quotes(name) +
                      " for an option",
                  fmt::format("pass the list as one word, as in `--{0}={{{0}:json}}`", name));
    }
  }
  return words;
}

std::uint64_t Arguments::hash_of_changes(const Params& params) const {
  const bool may_change_any = parser.is_hydra || !parser.booleans.empty();
  std::uint64_t sum = 0;
  for (const std::string& style : styles) {
    for (const Param& param : params) {
      const bool is_added = also_named.contains(param.name);
      if ((!is_added && !may_change_any && is_ordinary(param.value)) ||
          left_out.contains(param.name)) {
        continue;
      }
      const Words words = words_for(param, style);
      if (words != (is_added ? Words{} : verbatim_words(param, style))) {
        sum += hash_bytes(shell_join(words), hash_bytes(param.name));
      }
    }
  }
  return sum;
}

}  // namespace sweepq

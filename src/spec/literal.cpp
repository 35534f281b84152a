#include "spec/literal.h"

#include <cmath>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "spec/fields.h"
#include "spec/yaml.h"

namespace sweepq {
namespace {

bool is_numeric(ScalarType type) {
  return type == ScalarType::integer || type == ScalarType::real;
}

/// YAML 1.1 wants a point in a real number, and a sign in its exponent.
std::string real_literal(double number) {
  std::string text = fmt::format("{}", number);
  if (text.find('.') == std::string::npos) {
    text.insert(std::min(text.find('e'), text.size()), ".0");
  }
  return text;
}

std::string number_literal(const std::string& spelling, double number, ScalarType replaced) {
  static const RE2 whole(R"((?:\+|(-))?0*(\d+))");
  std::string sign;
  std::string digits;
  if (replaced != ScalarType::real && RE2::FullMatch(spelling, whole, &sign, &digits)) {
    return sign + digits;
  }
  const bool is_whole = number == std::floor(number) && std::abs(number) < 0x1p53;
  return replaced == ScalarType::integer && is_whole ? fmt::format("{:.0f}", number)
                                                     : real_literal(number);
}

std::optional<std::string> non_finite_literal(const std::string& spelling, Syntax syntax) {
  static const RE2 non_finite(R"((?i)(?:\+|(-))?\.?(?:(inf(?:inity)?)|nan))");
  std::string sign;
  std::string infinity;
  if (!RE2::FullMatch(spelling, non_finite, &sign, &infinity)) {
    return std::nullopt;
  }
  if (syntax == Syntax::json) {
    return infinity.empty() ? "NaN" : sign + "Infinity";  // As Python reads them.
  }
  const std::string point = syntax == Syntax::yaml ? "." : "";
  return infinity.empty() ? point + "nan" : sign + point + "inf";
}

/// Text such as `auto` often stands in for a number, so a number replaces it as one, unless that
/// would lose some of its digits.
bool is_meant_as_number(const Node& scalar, ScalarType replaced) {
  static const RE2 leading_zero(R"([-+]?0\d.*)");
  static const RE2 trailing_zero(R"(.*\.\d+0)");
  if (is_numeric(replaced)) {
    return true;
  }
  return replaced != ScalarType::numeral && !scalar.quoted &&
         !RE2::FullMatch(scalar.text, leading_zero) &&
         (replaced != ScalarType::text || !RE2::FullMatch(scalar.text, trailing_zero));
}

/// As in Python, YAML and TOML, `_` may group the digits of what replaces a number.
std::string without_grouping(std::string text, ScalarType replaced) {
  static const RE2 grouped(R"([-+]?\d+(_\d+)+(\.\d+)?)");
  static const RE2 thousands(R"([-+]?\d{1,3}(_\d{3})+)");
  if ((is_numeric(replaced) && RE2::FullMatch(text, grouped)) ||
      (replaced == ScalarType::unknown && RE2::FullMatch(text, thousands))) {
    std::erase(text, '_');
  }
  return text;
}

class LiteralWriter {
 public:
  explicit LiteralWriter(Syntax syntax) : syntax_(syntax) {}

  std::string write(const Node& node, ScalarType replaced) {
    if (!node.is_list() && !node.is_map()) {
      return write_scalar(node, replaced);
    }
    std::vector<std::string> items;
    for (const Node& child : node.children) {
      items.push_back(node.is_list() ? write(child, replaced)
                                     : to_string_literal(child.key) +
                                           (syntax_ == Syntax::toml ? " = " : ": ") +
                                           write(child, ScalarType::unknown));
    }
    return node.is_list() ? "[" + join(items, ", ") + "]" : "{" + join(items, ", ") + "}";
  }

  bool has_written_null() const { return has_written_null_; }

 private:
  std::string write_scalar(const Node& node, ScalarType replaced) {
    const std::string& text = node.text;
    if (!node.quoted && (node.is_empty() || is_listed(text, "null None"))) {
      has_written_null_ = true;
      return "null";
    }
    const std::string lower = to_lower(text);
    if (replaced == ScalarType::boolean ? is_listed(lower, "true false yes no on off 1 0")
                                        : !node.quoted && is_listed(lower, "true false")) {
      return is_listed(lower, "true yes on 1") ? "true" : "false";
    }
    const std::string digits = without_grouping(text, replaced);
    if (const std::optional<double> number = parse_number(digits);
        number && is_meant_as_number(node, replaced)) {
      return number_literal(digits, *number, replaced);
    }
    if (replaced == ScalarType::date && is_date(text)) {
      return text;
    }
    const auto non_finite = is_numeric(replaced) ? non_finite_literal(text, syntax_) : std::nullopt;
    return non_finite.value_or(to_string_literal(text));
  }

  Syntax syntax_;
  bool has_written_null_ = false;
};

/// A flag or a CSV cell has no other way to hold a list or a map than as text in brackets.
std::optional<Node> collection_in(const std::string& text) {
  if (text.size() < 2 || !is_listed(std::string{text.front(), text.back()}, "[] {}")) {
    return std::nullopt;
  }
  try {
    const Node node = parse_yaml(text, "a value", YamlHabits::python);
    return is_bare_placeholder(node) ? std::nullopt : std::optional(node);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Node node_of_value(const Value& value, ReplacedValue replaced,
                   const std::set<std::string, std::less<>>& quoted) {
  if (value.kind == Value::Kind::list) {
    Node list = Node::list({}, {});
    for (const Value& item : value.items) {
      list.children.push_back(node_of_value(item, {.type = replaced.type}, quoted));
    }
    return list;
  }
  Node scalar = Node::scalar(value.text, {});
  scalar.quoted = value.kind == Value::Kind::text &&
                  (quoted.contains(value.text) || is_listed(to_lower(value.text), "true false"));
  const bool is_text =
      !replaced.is_collection && (scalar.quoted || replaced.type == ScalarType::text);
  return is_text ? scalar : collection_in(value.text).value_or(scalar);
}

}  // namespace

std::optional<std::string> to_literal(const Value& value, Syntax syntax, ReplacedValue replaced,
                                      const std::set<std::string, std::less<>>& quoted) {
  LiteralWriter writer(syntax);
  const std::string literal = writer.write(node_of_value(value, replaced, quoted), replaced.type);
  return syntax == Syntax::toml && writer.has_written_null() ? std::nullopt
                                                             : std::optional(literal);
}

bool is_date(const std::string& text) {
  static const RE2 date(R"(\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)?)?)");
  return RE2::FullMatch(text, date);
}

std::string to_string_literal(std::string_view text) {
  std::string literal = "\"";
  while (!text.empty()) {
    const char32_t c = take_code_point(text).value_or(U'\uFFFD');
    // YAML takes these for line breaks, or does not allow them in a file.
    const bool is_unprintable = c < 0x20 || (c >= 0x7F && c < 0xA0) || c == 0x2028 || c == 0x2029 ||
                                c == 0xFEFF || c == 0xFFFE || c == 0xFFFF;
    if (is_unprintable) {
      literal += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(c));
    } else {
      literal += c == '"' || c == '\\' ? "\\" : "";
      append_code_point(literal, c);
    }
  }
  return literal + '"';
}

}  // namespace sweepq

#include "web/query.h"

#include <algorithm>
#include <charconv>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace sweepq::web {
namespace {

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      decoded += text[at] == '+' ? ' ' : text[at];
      continue;
    }
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    if (digits.size() < 2 ||
        std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end()) {
      throw Error("the address has a % without two hexadecimal digits", "write it as %25");
    }
    decoded += static_cast<char>(byte);
    at += 2;
  }
  return decoded;
}

}  // namespace

Query Query::parse(std::string_view text) {
  Query query;
  for (const std::string_view pair : split(text, '&')) {
    const std::size_t equals = std::min(pair.find('='), pair.size());
    const std::string name = percent_decoded(pair.substr(0, equals));
    const std::string value = percent_decoded(pair.substr(std::min(equals + 1, pair.size())));
    if (!pair.empty() && !query.emplace(name, value).second) {
      throw Error({name}, "it is given twice", "give it once");
    }
  }
  return query;
}

std::optional<std::string> Query::text(std::string_view name) const {
  const auto found = find(name);
  return found == end() || found->second.empty() ? std::nullopt : std::optional(found->second);
}

std::string Query::required(std::string_view name) const {
  const std::optional<std::string> given = text(name);
  if (!given) {
    throw Error(SourcePosition{std::string(name)}, "it is missing",
                fmt::format("add {}=... to the query", name));
  }
  return *given;
}

std::optional<double> Query::number(std::string_view name) const {
  const std::optional<std::string> given = text(name);
  const std::optional<double> parsed = given ? parse_number(*given) : std::nullopt;
  if (given && !parsed) {
    throw Error(SourcePosition{std::string(name)}, fmt::format("'{}' is not a number", *given));
  }
  return parsed;
}

std::optional<std::size_t> Query::count(std::string_view name, std::size_t least,
                                        std::size_t most) const {
  const std::optional<std::string> given = text(name);
  if (!given) {
    return std::nullopt;
  }
  const std::int64_t parsed = parse_integer(*given).value_or(-1);
  if (std::cmp_less(parsed, least) || std::cmp_greater(parsed, most)) {
    throw Error(SourcePosition{std::string(name)},
                fmt::format("'{}' is not a whole number from {} to {}", *given, least, most));
  }
  return parsed;
}

void Query::allow_only(std::initializer_list<std::string> names) const {
  for (const auto& [name, value] : *this) {
    if (std::ranges::find(names, name) == names.end()) {
      throw Error(fmt::format("the route takes no '{}'", name),
                  names.size() == 0 ? "leave it out" : suggest(name, std::vector(names)));
    }
  }
}

}  // namespace sweepq::web

#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "spec/value.h"

// A parameter's value is only a spelling, and in a config file it needs a type. That comes from the
// spelling and from the value that it replaces.

namespace sweepq {

enum class Syntax : std::uint8_t { yaml, json, toml };

enum class ScalarType : std::uint8_t {
  unknown,
  boolean,
  integer,
  real,
  text,
  /// Text that spells a number, such as "1.10".
  numeral,
  date,
};

/// What a file has at the place where a value is written.
struct ReplacedValue {
  /// For a list, the type that its items share.
  ScalarType type = ScalarType::unknown;
  bool is_collection = false;
};

/// The value on one line, such that every reader of the syntax gives it the same type. PyYAML, for
/// one, would take `1e-3` for text and `no` for false. `quoted` has the spellings that the user has
/// put in quotes. Nothing if the syntax has no such value.
std::optional<std::string> to_literal(const Value& value, Syntax syntax, ReplacedValue replaced,
                                      const std::set<std::string, std::less<>>& quoted);

/// With or without a time of day, in a form that YAML and TOML both know.
bool is_date(const std::string& text);

/// In double quotes, which all three syntaxes read alike.
std::string to_string_literal(std::string_view text);

}  // namespace sweepq

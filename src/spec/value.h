#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sweepq {

/// A parameter's value, spelled as the user spelled it.
struct Value {
  enum class Kind : std::uint8_t { text, boolean, list };

  Kind kind = Kind::text;
  std::string text;          // The spelling, unless this is a list.
  std::vector<Value> items;  // If this is a list.

  bool operator==(const Value&) const = default;
};

/// Text, or a boolean if it spells `true` or `false` in any case.
Value parse_value(std::string_view spelling);
bool is_true(const Value& value);

/// The spelling, or `[a,b]` for a list.
std::string to_string(const Value& value);

/// The finite number that the value spells, if it spells one.
std::optional<double> to_number(const Value& value);

struct Param {
  std::string name;
  Value value;

  bool operator==(const Param&) const = default;
};

/// One trial's values in the order of the spec. With `seeds`, the last one is `seed`.
using Params = std::vector<Param>;

const Value* find_value(const Params& params, std::string_view name);

/// The JSON object that users see: a value is a number if its spelling is a JSON number.
std::string to_json_text(const Params& params);

/// The stored form: a JSON object that keeps order, kinds and spellings.
std::string encode_params(const Params& params);
Params decode_params(std::string_view encoded);

}  // namespace sweepq

#include "spec/value.h"

#include <algorithm>

#include "base/characters.h"
#include "base/text.h"
#include "base/units.h"

namespace sweepq {
namespace {

bool take_digits(std::string_view& text) {
  const std::size_t count = std::min(text.find_first_not_of("0123456789"), text.size());
  text.remove_prefix(count);
  return count > 0;
}

bool is_json_number(std::string_view text) {
  take_one_of(text, "-");
  if (!take_one_of(text, "0") && !take_digits(text)) {
    return false;
  }
  if (take_one_of(text, ".") && !take_digits(text)) {
    return false;
  }
  if (take_one_of(text, "eE")) {
    take_one_of(text, "+-");
    return take_digits(text) && text.empty();
  }
  return text.empty();
}

// The JSON is written here, not by the library, since it must keep `1e-3` as it is and is made
// for each of a million trials.

void append_string(std::string& json, std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  json += '"';
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') {
      json += {'\\', c};
    } else if (byte < 0x20) {
      json += {'\\', 'u', '0', '0', hex[byte / 16U], hex[byte % 16U]};
    } else {
      json += c;
    }
  }
  json += '"';
}

using ScalarWriter = void (*)(std::string& json, const Value& value);

void append_for_users(std::string& json, const Value& value) {
  if (value.kind == Value::Kind::boolean) {
    json += is_true(value) ? "true" : "false";
  } else if (is_json_number(value.text) && parse_number(value.text)) {
    json += value.text;
  } else {
    append_string(json, value.text);
  }
}

void append_for_store(std::string& json, const Value& value) {
  if (value.kind == Value::Kind::text) {
    append_string(json, value.text);
  } else if (value.text == "true" || value.text == "false") {
    json += value.text;
  } else {
    json += R"({"boolean":)";
    append_string(json, value.text);
    json += '}';
  }
}

void append_value(std::string& json, const Value& value, ScalarWriter append_scalar) {
  if (value.kind != Value::Kind::list) {
    append_scalar(json, value);
    return;
  }
  json += '[';
  for (const Value& item : value.items) {
    if (&item != value.items.data()) {
      json += ',';
    }
    append_value(json, item, append_scalar);
  }
  json += ']';
}

std::string to_object(const Params& params, ScalarWriter append_scalar) {
  constexpr std::size_t usual_bytes_per_param = 24;
  std::string json = "{";
  json.reserve(params.size() * usual_bytes_per_param);
  for (const Param& param : params) {
    if (&param != params.data()) {
      json += ',';
    }
    append_string(json, param.name);
    json += ':';
    append_value(json, param.value, append_scalar);
  }
  json += '}';
  return json;
}

}  // namespace

Value parse_value(std::string_view spelling) {
  const bool is_boolean = (spelling.size() == 4 && to_lower(spelling) == "true") ||
                          (spelling.size() == 5 && to_lower(spelling) == "false");
  return {.kind = is_boolean ? Value::Kind::boolean : Value::Kind::text,
          .text = std::string(spelling)};
}

bool is_true(const Value& value) {
  return value.kind == Value::Kind::boolean && to_lower(value.text) == "true";
}

std::string to_string(const Value& value) {
  if (value.kind != Value::Kind::list) {
    return value.text;
  }
  std::vector<std::string> items;
  items.reserve(value.items.size());
  for (const Value& item : value.items) {
    items.push_back(to_string(item));
  }
  return "[" + join(items, ",") + "]";
}

std::optional<double> to_number(const Value& value) {
  return value.kind == Value::Kind::text ? parse_number(value.text) : std::nullopt;
}

const Value* find_value(const Params& params, std::string_view name) {
  const auto found = std::ranges::find(params, name, &Param::name);
  return found == params.end() ? nullptr : &found->value;
}

std::string to_json_text(const Params& params) {
  return to_object(params, append_for_users);
}

std::string encode_params(const Params& params) {
  return to_object(params, append_for_store);
}

}  // namespace sweepq

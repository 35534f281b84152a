#include "spec/operand.h"

#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "base/units.h"
#include "spec/input_limits.h"
#include "spec/messages.h"

namespace sweepq {
namespace {

/// As Python prints it.
std::string spell_real(double number) {
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

}  // namespace

Operand Operand::of_boolean(bool truth) {
  return {.kind = Kind::boolean, .integer = truth ? 1 : 0, .real = truth ? 1.0 : 0.0};
}

Operand Operand::of_integer(std::int64_t number) {
  return {.kind = Kind::integer, .integer = number, .real = static_cast<double>(number)};
}

Operand Operand::of_real(double number) {
  if (!std::isfinite(number)) {
    throw OperandFault("the result overflows or is undefined", "exclude such values");
  }
  return {.kind = Kind::real, .real = number};
}

Operand Operand::of_text(std::string text) {
  check_computed_size(text.size());
  return {.kind = Kind::text, .text = std::move(text)};
}

Operand Operand::of_list(std::vector<Operand> items) {
  Operand list{.kind = Kind::list, .items = std::move(items)};
  check_computed_size(list.size());
  return list;
}

bool Operand::is_truthy() const {
  return is_number() ? real != 0 : !text.empty() || !items.empty();
}

std::size_t Operand::size() const {
  std::size_t bytes = text.size();
  for (const Operand& item : items) {
    bytes += item.size() + 2;
  }
  return bytes;
}

void check_computed_size(std::size_t size) {
  if (size > most_computed_bytes) {
    throw OperandFault("the result is longer than " + format_size(most_computed_bytes),
                       "compute it in the script");
  }
}

double real_of(const Operand& operand) {
  if (!operand.is_number()) {
    throw OperandFault(in_quotes(to_string(to_value(operand))) + " is not a number",
                       "test for it first, with `and` or `if`");
  }
  return operand.real;
}

Operand to_operand(const Value& value) {
  Operand operand{.kind = Operand::Kind::text};
  if (value.kind == Value::Kind::list) {
    operand.kind = Operand::Kind::list;
    for (const Value& item : value.items) {
      operand.items.push_back(to_operand(item));
    }
  } else if (value.kind == Value::Kind::boolean) {
    operand = Operand::of_boolean(is_true(value));
  } else if (const auto whole = parse_integer(value.text)) {
    operand = Operand::of_integer(*whole);
  } else if (const auto real = parse_number(value.text)) {
    operand = Operand::of_real(*real);
  }
  operand.text = value.text;
  return operand;
}

Value to_value(const Operand& operand) {
  using Kind = Operand::Kind;
  Value value{.text = operand.text};
  if (operand.kind == Kind::list) {
    value.kind = Value::Kind::list;
    for (const Operand& item : operand.items) {
      value.items.push_back(to_value(item));
    }
  } else if (operand.kind == Kind::boolean) {
    value.kind = Value::Kind::boolean;
    if (value.text.empty()) {
      value.text = operand.is_truthy() ? "true" : "false";
    }
  } else if (operand.is_number() && value.text.empty()) {
    value.text = operand.is_whole() ? std::to_string(operand.integer) : spell_real(operand.real);
  }
  return value;
}

}  // namespace sweepq

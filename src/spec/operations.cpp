#include "spec/operations.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <compare>
#include <limits>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "spec/input_limits.h"

namespace sweepq::operations {
namespace {

using Kind = Operand::Kind;

bool both_whole(const Operand& left, const Operand& right) {
  return left.is_whole() && right.is_whole();
}

void refuse_overflow(bool overflowed) {
  if (overflowed) {
    throw OperandFault("the result overflows a 64-bit whole number", "use float() on one side");
  }
}

double divisor_of(const Operand& operand) {
  if (real_of(operand) == 0) {
    throw OperandFault("division by zero", "exclude such values, or test for them with `if`");
  }
  return operand.real;
}

/// `number` has no fraction.
Operand to_whole(double number) {
  refuse_overflow(std::abs(number) >= 0x1p63);
  return Operand::of_integer(static_cast<std::int64_t>(number));
}

Operand repeat(const Operand& list, std::int64_t times) {
  const auto count = static_cast<std::size_t>(
      std::clamp<std::int64_t>(times, 0, static_cast<std::int64_t>(most_computed_bytes)));
  check_computed_size(list.size() * count);
  std::vector<Operand> items;
  for (std::size_t i = 0; i < count; ++i) {
    items.insert(items.end(), list.items.begin(), list.items.end());
  }
  return Operand::of_list(std::move(items));
}

bool are_equal(const Operand& left, const Operand& right) {
  if (left.is_number() && right.is_number()) {
    return both_whole(left, right) ? left.integer == right.integer : left.real == right.real;
  }
  if (left.kind == Kind::list || right.kind == Kind::list) {
    return left.kind == right.kind && std::ranges::equal(left.items, right.items, are_equal);
  }
  // A value has no type but its spelling, so `version == '1.10'` has to work.
  return to_value(left).text == to_value(right).text;
}

std::partial_ordering order(const Operand& left, const Operand& right) {
  if (left.kind == Kind::text && right.kind == Kind::text) {
    return left.text <=> right.text;
  }
  if (both_whole(left, right)) {
    return left.integer <=> right.integer;
  }
  return real_of(left) <=> real_of(right);
}

bool is_less(const Operand& left, const Operand& right) {
  return std::is_lt(order(left, right));
}

/// The items of a lone list, or else the arguments themselves.
Arguments spread(Arguments arguments) {
  const bool is_lone_list = arguments.size() == 1 && arguments[0].kind == Kind::list;
  return is_lone_list ? Arguments(arguments[0].items) : arguments;
}

Arguments at_least_one(Arguments arguments) {
  if (arguments.empty()) {
    throw OperandFault("the list is empty", "test for that with `if`");
  }
  return arguments;
}

Operand minimum(Arguments arguments) {
  return std::ranges::min(at_least_one(spread(arguments)), is_less);
}

Operand maximum(Arguments arguments) {
  return std::ranges::max(at_least_one(spread(arguments)), is_less);
}

Operand sum(Arguments arguments) {
  Operand total = Operand::of_integer(0);
  for (const Operand& term : spread(arguments)) {
    total = add(total, term);
  }
  return total;
}

Operand absolute(Arguments arguments) {
  return multiply(Operand::of_integer(real_of(arguments[0]) < 0 ? -1 : 1), arguments[0]);
}

/// Text such as `'12'` becomes the number that it spells.
Operand as_number(const Operand& operand) {
  return operand.kind == Kind::text ? to_operand({.text = std::string(trim(operand.text))})
                                    : operand;
}

template <double (*Round)(double)>
Operand whole(Arguments arguments) {
  const Operand number = as_number(arguments[0]);
  return number.is_whole() ? Operand::of_integer(number.integer) : to_whole(Round(real_of(number)));
}

template <double (*Compute)(double)>
Operand real(Arguments arguments) {
  return Operand::of_real(Compute(real_of(arguments[0])));
}

Operand to_float(Arguments arguments) {
  return Operand::of_real(real_of(as_number(arguments[0])));
}

Operand round_to_places(Arguments arguments) {
  if (arguments.size() == 1) {
    return whole<std::nearbyint>(arguments);
  }
  const double number = real_of(arguments[0]);
  const std::int64_t places = arguments[1].integer;
  if (!arguments[1].is_whole() || places < -18 || places > 100) {
    throw OperandFault("round() cannot keep that many places", "give a small whole number");
  }
  if (places < 0) {
    const double unit = std::pow(10.0, static_cast<double>(-places));
    const double rounded = std::nearbyint(number / unit) * unit;
    return arguments[0].is_whole() ? to_whole(rounded) : Operand::of_real(rounded);
  }
  if (arguments[0].is_whole()) {
    return Operand::of_integer(arguments[0].integer);
  }
  return Operand::of_real(parse_number(fmt::format("{:.{}f}", number, places)).value_or(number));
}

Operand logarithm(Arguments arguments) {
  const Operand natural = real<std::log>(arguments);
  return arguments.size() == 1 ? natural : divide(natural, real<std::log>(arguments.subspan(1)));
}

Operand length(Arguments arguments) {
  auto count = static_cast<std::int64_t>(arguments[0].items.size());
  const std::string spelling = to_value(arguments[0]).text;
  for (std::string_view rest = spelling; !rest.empty(); ++count) {
    take_code_point(rest);
  }
  return Operand::of_integer(count);
}

Operand to_text(Arguments arguments) {
  return Operand::of_text(to_string(to_value(arguments[0])));
}

Operand to_boolean(Arguments arguments) {
  return Operand::of_boolean(arguments[0].is_truthy());
}

Operand raise(Arguments arguments) {
  return power(arguments[0], arguments[1]);
}

constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

constexpr std::array all_functions{
    Function{"abs", 1, 1, absolute},          Function{"bool", 1, 1, to_boolean},
    Function{"ceil", 1, 1, whole<std::ceil>}, Function{"exp", 1, 1, real<std::exp>},
    Function{"float", 1, 1, to_float},        Function{"floor", 1, 1, whole<std::floor>},
    Function{"int", 1, 1, whole<std::trunc>}, Function{"len", 1, 1, length},
    Function{"log", 1, 2, logarithm},         Function{"log10", 1, 1, real<std::log10>},
    Function{"log2", 1, 1, real<std::log2>},  Function{"max", 1, any_number, maximum},
    Function{"min", 1, any_number, minimum},  Function{"pow", 2, 2, raise},
    Function{"round", 1, 2, round_to_places}, Function{"sqrt", 1, 1, real<std::sqrt>},
    Function{"str", 1, 1, to_text},           Function{"sum", 1, any_number, sum}};

}  // namespace

Operand add(const Operand& left, const Operand& right) {
  if (left.kind == Kind::text && right.kind == Kind::text) {
    return Operand::of_text(left.text + right.text);
  }
  if (left.kind == Kind::list && right.kind == Kind::list) {
    std::vector<Operand> items = left.items;
    items.insert(items.end(), right.items.begin(), right.items.end());
    return Operand::of_list(std::move(items));
  }
  if (left.kind == Kind::text || right.kind == Kind::text) {
    throw OperandFault("text can be added only to text", "use str() on the other side");
  }
  if (!both_whole(left, right)) {
    return Operand::of_real(real_of(left) + real_of(right));
  }
  std::int64_t result = 0;
  refuse_overflow(__builtin_add_overflow(left.integer, right.integer, &result));
  return Operand::of_integer(result);
}

Operand subtract(const Operand& left, const Operand& right) {
  if (!both_whole(left, right)) {
    return Operand::of_real(real_of(left) - real_of(right));
  }
  std::int64_t result = 0;
  refuse_overflow(__builtin_sub_overflow(left.integer, right.integer, &result));
  return Operand::of_integer(result);
}

Operand multiply(const Operand& left, const Operand& right) {
  if (left.kind == Kind::list && right.is_whole()) {
    return repeat(left, right.integer);
  }
  if (left.is_whole() && right.kind == Kind::list) {
    return repeat(right, left.integer);
  }
  if (!both_whole(left, right)) {
    return Operand::of_real(real_of(left) * real_of(right));
  }
  std::int64_t result = 0;
  refuse_overflow(__builtin_mul_overflow(left.integer, right.integer, &result));
  return Operand::of_integer(result);
}

Operand divide(const Operand& left, const Operand& right) {
  return Operand::of_real(real_of(left) / divisor_of(right));
}

Operand floor_divide(const Operand& left, const Operand& right) {
  const Operand remainder = modulo(left, right);
  if (!both_whole(left, right)) {
    return Operand::of_real(std::round((left.real - remainder.real) / right.real));
  }
  if (right.integer == -1) {  // The one divisor that can overflow.
    return multiply(left, right);
  }
  const bool was_rounded_up = remainder.integer != 0 && (left.integer < 0) != (right.integer < 0);
  return Operand::of_integer((left.integer / right.integer) - (was_rounded_up ? 1 : 0));
}

// The result has the sign of the divisor.
Operand modulo(const Operand& left, const Operand& right) {
  const double divisor = divisor_of(right);
  if (!both_whole(left, right)) {
    const double rest = std::fmod(real_of(left), divisor);
    return Operand::of_real(rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest);
  }
  const std::int64_t rest = right.integer == -1 ? 0 : left.integer % right.integer;
  return Operand::of_integer(rest != 0 && (rest < 0) != (divisor < 0) ? rest + right.integer
                                                                      : rest);
}

Operand power(const Operand& left, const Operand& right) {
  if (!both_whole(left, right) || right.integer < 0) {
    return Operand::of_real(std::pow(real_of(left), real_of(right)));
  }
  Operand result = Operand::of_integer(1);
  Operand square = left;
  for (std::int64_t exponent = right.integer; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) {
      result = multiply(result, square);
    }
    if (exponent > 1) {
      square = multiply(square, square);
    }
  }
  return result;
}

Operand item_at(const Operand& left, const Operand& right) {
  const auto count = static_cast<std::int64_t>(left.items.size());
  if (!right.is_whole() || right.integer < -count || right.integer >= count) {
    throw OperandFault("there is no such item", "index a list by a whole number, from 0");
  }
  return left.items[static_cast<std::size_t>((right.integer + count) % count)];
}

Operand equal(const Operand& left, const Operand& right) {
  return Operand::of_boolean(are_equal(left, right));
}

Operand not_equal(const Operand& left, const Operand& right) {
  return Operand::of_boolean(!are_equal(left, right));
}

Operand less(const Operand& left, const Operand& right) {
  return Operand::of_boolean(is_less(left, right));
}

Operand less_or_equal(const Operand& left, const Operand& right) {
  return Operand::of_boolean(std::is_lteq(order(left, right)));
}

Operand greater(const Operand& left, const Operand& right) {
  return Operand::of_boolean(std::is_gt(order(left, right)));
}

Operand greater_or_equal(const Operand& left, const Operand& right) {
  return Operand::of_boolean(std::is_gteq(order(left, right)));
}

Operand is_in(const Operand& left, const Operand& right) {
  if (right.kind == Kind::list) {
    return Operand::of_boolean(std::ranges::any_of(
        right.items, [&left](const Operand& item) { return are_equal(left, item); }));
  }
  return Operand::of_boolean(to_value(right).text.find(to_string(to_value(left))) !=
                             std::string::npos);
}

Operand is_not_in(const Operand& left, const Operand& right) {
  return Operand::of_boolean(!is_in(left, right).is_truthy());
}

std::span<const Function> functions() {
  return all_functions;
}

}  // namespace sweepq::operations

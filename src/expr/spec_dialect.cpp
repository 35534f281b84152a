#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "base/characters.h"
#include "base/text.h"
#include "base/units.h"
#include "expr/dialect.h"

namespace sweepq::expr {
namespace {

using Kind = Object::Kind;

constexpr std::int64_t most_computed_bytes = 16 << 10;

/// Roughly the bytes that it takes to write.
std::size_t written_size(const Object& object) {
  std::size_t bytes = object.text.size();
  for (const Object& item : object.items) {
    bytes += written_size(item) + 2;
  }
  return bytes;
}

void check_size(std::size_t bytes) {
  if (bytes > most_computed_bytes) {
    throw Fault("the result is longer than " + format_size(most_computed_bytes),
                "compute it in the script");
  }
}

void refuse_overflow(bool overflows) {
  if (overflows) {
    throw Fault("the result overflows a 64-bit whole number", "use float() on one side");
  }
}

void check_number(const Object& number) {
  refuse_overflow(!number.integer.fits_64_bits());
  if (!std::isfinite(number.real)) {
    throw Fault("the result overflows or is undefined", "exclude such values");
  }
}

Object checked(Object result) {
  result.is_number() ? check_number(result) : check_size(written_size(result));
  return result;
}

Object finite(double number) {
  return checked(make_float(number));
}

double number_in(const Object& object) {
  if (!object.is_number()) {
    throw Fault(in_quotes(spelling_of(object)) + " is not a number",
                "test for it first, with `and` or `if`");
  }
  return object.is_whole() ? object.integer.to_double() : object.real;
}

std::optional<Object> spec_constant(std::string_view word) {
  if (is_digit(word.front()) || word.front() == '.') {
    std::string digits(word);
    std::erase(digits, '_');
    Object number = from_spelling(digits);
    if (!number.is_number()) {
      throw Fault(in_quotes(word) + " is not a number", "put quotes around text");
    }
    return number;
  }
  const std::string lower = to_lower(word);
  return is_listed(lower, "true false") ? std::optional(make_bool(lower == "true")) : std::nullopt;
}

/// A tuple is a list too.
Object spec_list(Kind /*written*/, Objects items) {
  return checked({.kind = Kind::list, .items = std::move(items)});
}

Object list_item(const Object& list, const Object& index) {
  const std::int64_t count = std::ssize(list.items);
  if (!index.is_whole() || index.integer < -count || index.integer >= count) {
    throw Fault("there is no such item", "index a list by a whole number, from 0");
  }
  return item_at(list, index);
}

Object repeated_list(const Object& list, const Object& times) {
  const BigInt count = std::clamp<BigInt>(times.integer, 0, most_computed_bytes);
  check_size(written_size(list) * count.to_int64());
  return arithmetic(list, Operator::multiply, make_int(count));
}

/// Python's own would differ in the last bit or in the sign of a zero. That shows in a value's
/// spelling, and so in a trial's id.
double divide_floats(double a, Operator op, double b) {
  check_divisor(b == 0);
  if (op == Operator::divide) {
    return a / b;
  }
  double rest = std::fmod(a, b);
  rest = rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  return op == Operator::modulo ? rest : std::round((a - rest) / b);
}

Object on_numbers(const Object& left, Operator op, const Object& right) {
  const double a = number_in(left);
  const double b = number_in(right);
  const bool are_whole = left.is_whole() && right.is_whole();
  if (op == Operator::divide ||
      (!are_whole && (op == Operator::floor_divide || op == Operator::modulo))) {
    return make_float(divide_floats(a, op, b));
  }
  if (op == Operator::power && (!are_whole || b < 0)) {
    return make_float(std::pow(a, b));
  }
  if (op == Operator::power && b > 64) {
    refuse_overflow(std::abs(a) > 1);
    return make_int(right.integer.is_odd() ? left.integer : left.integer.abs());
  }
  return arithmetic(left, op, right);
}

Object spec_arithmetic(const Object& left, Operator op, const Object& right) {
  if (op == Operator::index) {
    return list_item(left, right);
  }
  if (op == Operator::add && left.is_text() != right.is_text()) {
    throw Fault("text can be added only to text", "use str() on the other side");
  }
  if (op == Operator::add && !left.is_number() && left.kind == right.kind) {
    check_size(written_size(left) + written_size(right));
    return arithmetic(left, op, right);
  }
  if (op == Operator::multiply && left.is_sequence() && right.is_whole()) {
    return repeated_list(left, right);
  }
  if (op == Operator::multiply && left.is_whole() && right.is_sequence()) {
    return repeated_list(right, left);
  }
  Object result = on_numbers(left, op, right);
  check_number(result);
  return result;
}

/// So `-0.0` is `0.0`.
Object spec_unary(Operator op, const Object& operand) {
  return spec_arithmetic(make_int(0), op, operand);
}

bool are_alike(const Object& left, const Object& right) {
  if (left.is_number() && right.is_number()) {
    return left.is_whole() && right.is_whole() ? left.integer == right.integer
                                               : real_of(left) == real_of(right);
  }
  if (left.is_text() && right.is_text()) {
    return left.text == right.text;
  }
  if (left.is_sequence() || right.is_sequence()) {
    return left.kind == right.kind && std::ranges::equal(left.items, right.items, are_alike);
  }
  // A value has no type but its spelling, so `version == '1.10'` has to work.
  return spelling_of(left) == spelling_of(right);
}

std::partial_ordering spec_order(const Object& left, const Object& right) {
  if ((left.is_text() && right.is_text()) || (left.is_whole() && right.is_whole())) {
    return order_of(left, right);
  }
  const double first = number_in(left);
  return first <=> number_in(right);
}

bool is_item_of(const Object& item, const Object& all) {
  if (!all.is_sequence()) {
    return spelling_of(all).find(spelling_of(item)) != std::string::npos;
  }
  return std::ranges::any_of(all.items, [&](const Object& one) { return are_alike(item, one); });
}

bool spec_comparison(const Object& left, Operator op, const Object& right) {
  if (op == Operator::equal || op == Operator::not_equal) {
    return are_alike(left, right) == (op == Operator::equal);
  }
  if (op == Operator::in || op == Operator::not_in) {
    return is_item_of(left, right) == (op == Operator::in);
  }
  return satisfies(spec_order(left, right), op);
}

/// The items of a lone list, or else the arguments themselves.
Arguments spread(Arguments a) {
  return a.size() == 1 && a[0].is_sequence() ? Arguments(a[0].items) : a;
}

/// The first that is less, or greater, than all the others.
template <Operator Beats>
Object extreme(Arguments a) {
  if (spread(a).empty()) {
    throw Fault("the list is empty", "test for that with `if`");
  }
  return std::ranges::min(spread(a), [](const Object& one, const Object& best) {
    return spec_comparison(one, Beats, best);
  });
}

Object total(Arguments a) {
  Object result = make_int(0);
  for (const Object& term : spread(a)) {
    result = spec_arithmetic(result, Operator::add, term);
  }
  return result;
}

Object magnitude(Arguments a) {
  return spec_arithmetic(make_int(number_in(a[0]) < 0 ? -1 : 1), Operator::multiply, a[0]);
}

/// Text such as `'12'` becomes the number that it spells.
Object as_number(const Object& object) {
  return object.is_text() ? from_spelling(std::string(trim(object.text))) : object;
}

template <double (*Round)(double)>
Object to_whole(Arguments a) {
  const Object number = as_number(a[0]);
  return checked(
      make_int(number.is_whole() ? number.integer : BigInt::truncate(Round(number_in(number)))));
}

template <double (*Compute)(double)>
Object from_math(Arguments a) {
  return finite(Compute(number_in(a[0])));
}

Object round_to_places(Arguments a) {
  if (a.size() == 1) {
    return to_whole<std::nearbyint>(a);
  }
  const double number = number_in(a[0]);
  if (!a[1].is_whole() || a[1].integer < -18 || a[1].integer > 100) {
    throw Fault("round() cannot keep that many places", "give a small whole number");
  }
  const std::int64_t places = a[1].integer.to_int64();
  if (places < 0) {
    const double unit = std::pow(10.0, static_cast<double>(-places));
    const double rounded = std::nearbyint(number / unit) * unit;
    return checked(a[0].is_whole() ? make_int(BigInt::truncate(rounded)) : make_float(rounded));
  }
  return a[0].is_whole()
             ? make_int(a[0].integer)
             : finite(parse_number(fmt::format("{:.{}f}", number, places)).value_or(number));
}

Object logarithm(Arguments a) {
  const Object natural = from_math<std::log>(a);
  return a.size() == 1
             ? natural
             : spec_arithmetic(natural, Operator::divide, from_math<std::log>(a.subspan(1)));
}

Object spelled_length(Arguments a) {
  return make_int(static_cast<std::int64_t>(
      a[0].is_sequence() ? a[0].items.size() : character_count(spelling_of(a[0]))));
}

constexpr auto spec_functions = std::to_array<Function>({
    {"abs", 1, 1, magnitude},
    {"bool", 1, 1, [](Arguments a) { return make_bool(is_truthy(a[0])); }},
    {"ceil", 1, 1, to_whole<std::ceil>},
    {"exp", 1, 1, from_math<std::exp>},
    {"float", 1, 1, [](Arguments a) { return finite(number_in(as_number(a[0]))); }},
    {"floor", 1, 1, to_whole<std::floor>},
    {"int", 1, 1, to_whole<std::trunc>},
    {"len", 1, 1, spelled_length},
    {"log", 1, 2, logarithm},
    {"log10", 1, 1, from_math<std::log10>},
    {"log2", 1, 1, from_math<std::log2>},
    {"max", 1, SIZE_MAX, extreme<Operator::greater>},
    {"min", 1, SIZE_MAX, extreme<Operator::less>},
    {"pow", 2, 2, [](Arguments a) { return spec_arithmetic(a[0], Operator::power, a[1]); }},
    {"round", 1, 2, round_to_places},
    {"sqrt", 1, 1, from_math<std::sqrt>},
    {"str", 1, 1,
     [](Arguments a) { return checked({.kind = Kind::text, .text = spelling_of(a[0])}); }},
    {"sum", 1, SIZE_MAX, total},
});

}  // namespace

const Dialect& spec_dialect() {
  static constexpr Dialect dialect{
      .symbols = "( ) [ ] , ` + - * / // % ** == != < <= > >= and or not in if else",
      .escapes = "nt\\'\"",
      .is_full_python = false,
      .functions = spec_functions,
      .constant = spec_constant,
      .collection = spec_list,
      .unary = spec_unary,
      .arithmetic = spec_arithmetic,
      .comparison = spec_comparison};
  return dialect;
}

Object from_spelling(const std::string& text) {
  if (const auto whole = parse_integer(text)) {
    return {.kind = Kind::integer, .integer = *whole, .text = text};
  }
  const auto real = parse_number(text);
  return {.kind = real ? Kind::real : Kind::text, .real = real.value_or(0), .text = text};
}

std::string spelling_of(const Object& object) {
  if (object.is_sequence()) {
    std::vector<std::string> items;
    std::ranges::transform(object.items, std::back_inserter(items), spelling_of);
    return "[" + join(items, ",") + "]";
  }
  if (object.is_text() || !object.text.empty()) {
    return object.text;
  }
  if (object.kind == Kind::boolean) {
    return is_truthy(object) ? "true" : "false";
  }
  return repr(object);
}

}  // namespace sweepq::expr

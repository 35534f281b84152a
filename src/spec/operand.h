#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "spec/value.h"

namespace sweepq {

/// What expressions compute with. Numbers behave as Python's do, but whole ones have 64 bits.
struct Operand {
  enum class Kind : std::uint8_t { absent, boolean, integer, real, text, list };

  Kind kind = Kind::absent;
  std::int64_t integer = 0;
  /// Set for every kind of number.
  double real = 0;
  /// Text, or the spelling of a number or boolean that was written and not computed.
  std::string text;
  std::vector<Operand> items;

  static Operand of_boolean(bool truth);
  static Operand of_integer(std::int64_t number);
  /// Refuses infinity and NaN.
  static Operand of_real(double number);
  /// These two refuse a result that is too large.
  static Operand of_text(std::string text);
  static Operand of_list(std::vector<Operand> items);

  bool is_absent() const { return kind == Kind::absent; }
  bool is_whole() const { return kind == Kind::boolean || kind == Kind::integer; }
  bool is_number() const { return is_whole() || kind == Kind::real; }
  bool is_truthy() const;

  /// Roughly the bytes that it takes to write.
  std::size_t size() const;
};

/// A fault in a computation, which the expression around it gives a position.
struct OperandFault : Error {
  OperandFault(std::string_view problem, std::string_view advice) : Error(problem, advice) {}
};

/// Throws if `size` is more than a computed value may have.
void check_computed_size(std::size_t size);

/// Throws unless the operand is a number.
double real_of(const Operand& operand);

Operand to_operand(const Value& value);
Value to_value(const Operand& operand);

}  // namespace sweepq

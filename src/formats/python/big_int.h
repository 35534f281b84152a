#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace sweepq::python {

/// What Python would raise. Whoever knows the source gives it a position.
struct Fault : Error {
  using Error::Error;
};

/// A whole number. One of more than a few thousand digits is a Fault.
class BigInt {
 public:
  BigInt() = default;
  BigInt(std::int64_t number);  // NOLINT(*-explicit-*): it stands in for the built-in kinds.

  /// Digits alone, with no sign or prefix.
  static std::optional<BigInt> parse(std::string_view digits, int base);
  /// Rounds toward zero.
  static BigInt truncate(double number);

  bool is_zero() const { return limbs_.empty(); }
  bool is_negative() const { return is_negative_; }
  bool is_odd() const { return !is_zero() && limbs_[0] % 2 == 1; }

  /// Without the sign.
  std::string digits(int base = 10) const;
  double to_double() const;
  /// For counts and indices. It may have 18 digits.
  std::int64_t to_int64() const;

  BigInt operator-() const;
  BigInt operator+(const BigInt& other) const;
  BigInt operator-(const BigInt& other) const { return *this + -other; }
  BigInt operator*(const BigInt& other) const;
  /// The quotient rounded down, and the remainder.
  std::pair<BigInt, BigInt> divmod(const BigInt& divisor) const;
  double divided_by(const BigInt& divisor) const;
  BigInt power(std::int64_t exponent) const;
  BigInt abs() const { return is_negative_ ? -*this : *this; }

  bool operator==(const BigInt&) const = default;
  std::strong_ordering operator<=>(const BigInt& other) const;

 private:
  BigInt(std::u32string limbs, bool is_negative);

  /// Nine decimal digits each, the lowest first. A string keeps short numbers off the heap.
  std::u32string limbs_;
  bool is_negative_ = false;
};

}  // namespace sweepq::python

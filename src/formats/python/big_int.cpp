#include "formats/python/big_int.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>

#include <fmt/format.h>

namespace sweepq::python {
namespace {

using Limbs = std::u32string;

constexpr std::int64_t limb_base = 1'000'000'000;
constexpr std::size_t most_limbs = 480;  // Python itself prints no more than 4,300 digits.
constexpr std::string_view digit_names = "0123456789abcdefghijklmnopqrstuvwxyz";

std::int64_t limb_at(const Limbs& limbs, std::size_t index) {
  return index < limbs.size() ? limbs[index] : 0;
}

Limbs without_leading_zeros(Limbs limbs) {
  limbs.erase(limbs.find_last_not_of(U'\0') + 1);
  return limbs;
}

std::strong_ordering compare(const Limbs& a, const Limbs& b) {
  return a.size() != b.size()
             ? a.size() <=> b.size()
             : std::lexicographical_compare_three_way(a.rbegin(), a.rend(), b.rbegin(), b.rend());
}

/// `larger + sign * smaller`.
Limbs combine(const Limbs& larger, int sign, const Limbs& smaller) {
  Limbs result;
  std::int64_t carry = 0;
  for (std::size_t i = 0; i < larger.size() || carry != 0; ++i) {
    const std::int64_t sum = limb_at(larger, i) + (sign * limb_at(smaller, i)) + carry;
    carry = sum < 0 ? -1 : sum / limb_base;
    result += static_cast<char32_t>(sum - (carry * limb_base));
  }
  return result;
}

}  // namespace

BigInt::BigInt(std::int64_t number) : is_negative_(number < 0) {
  for (; number != 0; number /= limb_base) {
    limbs_ += static_cast<char32_t>(std::abs(number % limb_base));
  }
}

BigInt::BigInt(std::u32string limbs, bool is_negative)
    : limbs_(without_leading_zeros(std::move(limbs))),
      is_negative_(is_negative && !limbs_.empty()) {
  if (limbs_.size() > most_limbs) {
    throw Fault("a number has more than 4,300 digits");
  }
}

std::optional<BigInt> BigInt::parse(std::string_view digits, int base) {
  BigInt number;
  for (const unsigned char c : digits) {
    const std::size_t digit = digit_names.substr(0, base).find(static_cast<char>(std::tolower(c)));
    if (digit == std::string_view::npos) {
      return std::nullopt;
    }
    number = number * base + static_cast<std::int64_t>(digit);
  }
  return digits.empty() ? std::nullopt : std::optional(number);
}

BigInt BigInt::truncate(double number) {
  if (!std::isfinite(number)) {
    throw Fault("infinity and NaN are not whole numbers");
  }
  const BigInt size = parse(fmt::format("{:.0f}", std::trunc(std::abs(number))), 10).value();
  return number < 0 ? -size : size;
}

std::string BigInt::digits(int base) const {
  if (base == 10 || is_zero()) {
    std::string text = std::to_string(is_zero() ? 0U : limbs_.back());
    for (std::size_t i = limbs_.size(); i > 1; --i) {
      text += fmt::format("{:09}", limb_at(limbs_, i - 2));
    }
    return text;
  }
  std::string text;
  for (BigInt rest = abs(); !rest.is_zero();) {
    auto [quotient, digit] = rest.divmod(base);
    text.insert(text.begin(), digit_names[digit.to_int64()]);
    rest = std::move(quotient);
  }
  return text;
}

double BigInt::to_double() const {
  const double size = std::strtod(digits().c_str(), nullptr);
  if (std::isinf(size)) {
    throw Fault("a whole number is too large for a float");
  }
  return is_negative_ ? -size : size;
}

std::int64_t BigInt::to_int64() const {
  if (limbs_.size() > 2) {
    throw Fault("a number is too large for its use");
  }
  const std::int64_t size = (limb_at(limbs_, 1) * limb_base) + limb_at(limbs_, 0);
  return is_negative_ ? -size : size;
}

BigInt BigInt::operator-() const {
  return {limbs_, !is_negative_};
}

BigInt BigInt::operator+(const BigInt& other) const {
  const int sign = is_negative_ == other.is_negative_ ? 1 : -1;
  return std::is_gteq(compare(limbs_, other.limbs_))
             ? BigInt(combine(limbs_, sign, other.limbs_), is_negative_)
             : BigInt(combine(other.limbs_, sign, limbs_), other.is_negative_);
}

BigInt BigInt::operator*(const BigInt& other) const {
  Limbs product(limbs_.size() + other.limbs_.size(), 0);
  for (std::size_t i = 0; i < limbs_.size(); ++i) {
    std::int64_t carry = 0;
    for (std::size_t j = 0; j < other.limbs_.size() || carry != 0; ++j) {
      carry += product[i + j] + (limb_at(limbs_, i) * limb_at(other.limbs_, j));
      product[i + j] = static_cast<char32_t>(carry % limb_base);
      carry /= limb_base;
    }
  }
  return {std::move(product), is_negative_ != other.is_negative_};
}

// Long division, which finds each limb of the quotient one bit at a time.
std::pair<BigInt, BigInt> BigInt::divmod(const BigInt& divisor) const {
  if (divisor.is_zero()) {
    throw Fault("division by zero");
  }
  const BigInt size = divisor.abs();
  Limbs limbs(limbs_.size(), 0);
  BigInt rest;
  for (std::size_t i = limbs_.size(); i-- > 0;) {
    rest = BigInt(limbs_[i] + rest.limbs_, /*is_negative=*/false);
    for (char32_t bit = 1U << 29U; bit > 0 && rest >= size; bit /= 2) {
      if (const BigInt part = size * bit; part <= rest) {
        rest = rest - part;
        limbs[i] += bit;
      }
    }
  }
  const BigInt quotient(std::move(limbs), is_negative_ != divisor.is_negative_);
  const BigInt remainder(rest.limbs_, is_negative_);
  if (is_negative_ != divisor.is_negative_ && !remainder.is_zero()) {
    return {quotient - 1, remainder + divisor};
  }
  return {quotient, remainder};
}

double BigInt::divided_by(const BigInt& divisor) const {
  constexpr std::int64_t largest_exact = 1LL << 53;
  if (!divisor.is_zero() && abs() <= largest_exact && divisor.abs() <= largest_exact) {
    return to_double() / divisor.to_double();
  }
  // Rounding each side first would be off by a bit, so strtod rounds a long decimal quotient.
  const std::size_t extra_limbs = divisor.limbs_.size() + 8;
  const BigInt scaled(Limbs(extra_limbs, 0) + limbs_, /*is_negative=*/false);
  const std::string decimal =
      fmt::format("{}e-{}", scaled.divmod(divisor.abs()).first.digits(), extra_limbs * 9);
  const double size = std::strtod(decimal.c_str(), nullptr);
  if (std::isinf(size)) {
    throw Fault("a quotient is too large for a float");
  }
  return is_negative_ == divisor.is_negative_ ? size : -size;
}

BigInt BigInt::power(std::int64_t exponent) const {
  if (exponent == 0) {
    return 1;
  }
  const BigInt half = power(exponent / 2);
  return exponent % 2 == 0 ? half * half : half * half * *this;
}

std::strong_ordering BigInt::operator<=>(const BigInt& other) const {
  if (is_negative_ != other.is_negative_) {
    return is_negative_ ? std::strong_ordering::less : std::strong_ordering::greater;
  }
  return is_negative_ ? compare(other.limbs_, limbs_) : compare(limbs_, other.limbs_);
}

}  // namespace sweepq::python

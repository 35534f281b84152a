#include "search/draws.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/units.h"
#include "search/beta.h"

namespace sweepq {
namespace {

using Kind = Distribution::Kind;

double draw_exactly(const Distribution& distribution, Random& random) {
  const double a = distribution.a;
  const double b = distribution.b;
  // With fma, since compilers fuse a * b + c on some processors and not on others.
  switch (distribution.kind) {
    case Kind::uniform:
      return std::fma(random.uniform(), b - a, a);
    case Kind::log_uniform:
      return std::exp(std::fma(random.uniform(), std::log(b) - std::log(a), std::log(a)));
    case Kind::normal:
      return std::fma(random.normal(), b, a);
    case Kind::beta:
      return beta_quantile(a, b, random.uniform());
    case Kind::log_normal:
      break;
  }
  return std::exp(std::fma(random.normal(), b, a));
}

std::string nearest_multiple(const Distribution& distribution, double number) {
  const Decimal q = distribution.q.value();
  std::int64_t multiple = std::llround(number / to_double(q));
  if (const auto& within_bounds = distribution.multiples) {
    const std::int64_t first = within_bounds->first.units / within_bounds->step;
    const auto last_index = static_cast<std::int64_t>(within_bounds->count - 1);
    return within_bounds->at(
        static_cast<std::uint64_t>(std::clamp<std::int64_t>(multiple - first, 0, last_index)));
  }
  if (distribution.kind == Kind::log_normal && distribution.clips) {
    multiple = std::max<std::int64_t>(multiple, 1);
  }
  return to_string(Decimal{multiple * q.units, q.places});
}

/// Six, and more where the spread is small beside the values, as in [0.999, 0.9999].
int digits_for(const Distribution& distribution) {
  constexpr int most_digits = 15;
  const double a = distribution.a;
  const double b = distribution.b;
  double relative_spread = distribution.kind == Kind::beta ? 1 : b;
  if (distribution.kind == Kind::uniform || distribution.kind == Kind::log_uniform) {
    relative_spread = (b - a) / std::max(std::abs(a), std::abs(b));
  } else if (distribution.kind == Kind::normal) {
    relative_spread = b / std::max(std::abs(a), b);
  }
  int digits = 6;
  for (; relative_spread < 0.1 && digits < most_digits; ++digits) {
    relative_spread *= 10;
  }
  return digits;
}

}  // namespace

std::string draw(const Distribution& distribution, Random& random) {
  return spell_draw(distribution, draw_exactly(distribution, random));
}

std::string spell_draw(const Distribution& distribution, double exact) {
  if (distribution.q) {
    return nearest_multiple(distribution, exact);
  }
  std::string spelling = fmt::format("{:.{}g}", exact, digits_for(distribution));
  if (distribution.kind == Kind::uniform || distribution.kind == Kind::log_uniform) {
    const double rounded = parse_number(spelling).value_or(distribution.b);
    if (rounded <= distribution.a || rounded >= distribution.b) {
      return fmt::format("{}", std::clamp(rounded, distribution.a, distribution.b));
    }
  }
  return spelling;
}

}  // namespace sweepq

#include "search/beta.h"

#include <cmath>

namespace sweepq {
namespace {

double log_gamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);  // std::lgamma writes to a global.
}

/// By the hypergeometric series. Its terms are all positive, and shrink from the start if `x` is
/// below (a + 1) / (a + b + 2).
double lower_tail(double a, double b, double x) {
  constexpr double negligible = 1e-16;
  double sum = 1;
  double term = 1;
  for (int n = 0; term > negligible * sum; ++n) {
    term *= x * (a + b + n) / (a + 1 + n);
    sum += term;
  }
  const double log_beta = log_gamma(a) + log_gamma(b) - log_gamma(a + b);
  return std::exp((a * std::log(x)) + (b * std::log1p(-x)) - log_beta) * sum / a;
}

}  // namespace

double beta_share(double a, double b, double x) {
  if (x <= 0 || x >= 1) {
    return x <= 0 ? 0 : 1;
  }
  return x < (a + 1) / (a + b + 2) ? lower_tail(a, b, x) : 1 - lower_tail(b, a, 1 - x);
}

double beta_quantile(double a, double b, double share) {
  // Halves an interval of the logarithm, so that tiny values get all their digits too.
  constexpr int halvings = 56;
  double low = -700;
  double high = 0;
  for (int round = 0; round < halvings; ++round) {
    const double middle = (low + high) / 2;
    (beta_share(a, b, std::exp(middle)) < share ? low : high) = middle;
  }
  return std::exp(high);
}

}  // namespace sweepq

#include "search/minimise.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <optional>
#include <utility>

namespace sweepq {
namespace {

using Vector = std::vector<double>;

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// `a + factor * b`.
Vector plus(Vector a, double factor, const Vector& b) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    a[i] += factor * b[i];
  }
  return a;
}

struct Position {
  Vector x;
  Vector gradient;
  double value = 0;
};

Position evaluate(const Smooth& function, Vector x, const Descent& descent) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = std::clamp(x[i], descent.lower[i], descent.upper[i]);
  }
  Vector gradient(x.size());
  const double value = function(x, gradient);
  return {std::move(x), std::move(gradient), value};
}

/// Zeroes the entries of the variables that the slope presses against a bound.
Vector free_part(Vector vector, const Position& here, const Descent& descent) {
  for (std::size_t i = 0; i < vector.size(); ++i) {
    if (here.gradient[i] > 0 ? here.x[i] <= descent.lower[i] : here.x[i] >= descent.upper[i]) {
      vector[i] = 0;
    }
  }
  return vector;
}

/// What the last steps showed of the curvature (Nocedal and Wright, algorithm 7.4).
class Curvature {
 public:
  bool is_known() const { return !steps_.empty(); }

  void learn(Vector move, Vector change) {
    constexpr std::size_t most_steps = 10;
    const double product = dot(move, change);
    if (product > 1e-10 * dot(change, change)) {
      steps_.push_front({std::move(move), std::move(change), product});
      steps_.resize(std::min(steps_.size(), most_steps));
    }
  }

  /// The gradient over the curvature.
  Vector divide(Vector gradient) const {
    Vector shares;
    for (const Step& step : steps_) {
      shares.push_back(dot(step.move, gradient) / step.product);
      gradient = plus(std::move(gradient), -shares.back(), step.change);
    }
    const Step& latest = steps_.front();
    const double scale = latest.product / dot(latest.change, latest.change);
    gradient = plus(Vector(gradient.size()), scale, gradient);
    for (std::size_t i = steps_.size(); i-- > 0;) {
      const double share = shares[i] - (dot(steps_[i].change, gradient) / steps_[i].product);
      gradient = plus(std::move(gradient), share, steps_[i].move);
    }
    return gradient;
  }

 private:
  struct Step {
    Vector move;
    /// Of the gradient.
    Vector change;
    double product = 0;
  };

  std::deque<Step> steps_;
};

/// Shortens the step until it gains a fair part of what the slope promises.
std::optional<Position> step_against(const Vector& uphill, double length, const Position& here,
                                     const Smooth& function, const Descent& descent) {
  constexpr int most_tries = 10;
  constexpr double fair_part = 1e-4;
  for (int i = 0; i < most_tries; ++i) {
    Position there = evaluate(function, plus(here.x, -length, uphill), descent);
    const double promised = dot(here.gradient, plus(here.x, -1, there.x));
    if (here.value - there.value > fair_part * std::max(promised, 0.0)) {
      return there;
    }
    length /= 3;
  }
  return std::nullopt;
}

}  // namespace

std::vector<double> minimise(const Smooth& function, std::vector<double> x,
                             const Descent& descent) {
  Position here = evaluate(function, std::move(x), descent);
  Curvature curvature;
  int small_gains = 0;
  constexpr int most_steps = 50;
  for (int i = 0; i < most_steps && small_gains < 2; ++i) {
    const Vector slope = free_part(here.gradient, here, descent);
    const double steepness = std::sqrt(dot(slope, slope));
    if (!std::isnormal(steepness)) {
      break;
    }
    std::optional<Position> there =
        curvature.is_known()
            ? step_against(free_part(curvature.divide(slope), here, descent), 1, here, function,
                           descent)
            : step_against(slope, descent.first_step / steepness, here, function, descent);
    if (!there) {
      break;
    }
    curvature.learn(plus(there->x, -1, here.x),
                    free_part(plus(there->gradient, -1, here.gradient), here, descent));
    small_gains = here.value - there->value < descent.least_gain ? small_gains + 1 : 0;
    here = std::move(*there);
  }
  return here.x;
}

}  // namespace sweepq

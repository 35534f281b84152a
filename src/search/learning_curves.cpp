#include "search/learning_curves.h"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace sweepq {
namespace {

double squared_distance(const Axes& axes, const Coordinates& one, const Coordinates& other) {
  double sum = 0;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const double gap = one[axis] - other[axis];
    if (axes[axis].is_ordered() && one[axis] != nowhere && other[axis] != nowhere) {
      sum += gap * gap;
    } else if (gap != 0) {
      sum += 1;
    }
  }
  return sum;
}

const Result* nearest_beyond(const Axes& axes, const Result& pruned, std::span<Result*> others) {
  const Result* nearest = nullptr;
  double least = HUGE_VAL;
  for (const Result* other : others) {
    if (other->curve.back().step > pruned.curve.back().step) {
      const double distance = squared_distance(axes, pruned.coordinates, other->coordinates);
      nearest = distance < least ? other : nearest;
      least = std::min(least, distance);
    }
  }
  return nearest;
}

double final_loss_like(const Result& neighbour, const CurveSample& last) {
  // The neighbour got further because it did well, so another would gain less than it did.
  constexpr double share_of_gain = 0.7;
  const double change = neighbour.loss - value_at(neighbour.curve, last.step);
  const double estimate = last.value + std::max(change, share_of_gain * change);
  return std::max(std::isfinite(estimate) ? estimate : last.value, neighbour.loss);
}

/// Puts steps on a scale from 0 to 1, whatever they count and wherever they start.
class StepScale {
 public:
  explicit StepScale(std::span<const Result> results) {
    for (const Result& result : results) {
      if (result.curve.size() > 1) {
        first_ = std::min(first_, result.curve[0].step);
        stride_ = std::min(stride_, result.curve[1].step - result.curve[0].step);
        last_ = std::max(last_, result.curve.back().step);
      }
    }
  }

  bool exists() const { return std::isfinite(logarithm(last_)); }
  double progress_at(double step) const { return logarithm(step) / logarithm(last_); }

 private:
  double logarithm(double step) const {
    return std::log1p((std::max(std::min(step, last_), first_) - first_) / stride_);
  }

  double first_ = HUGE_VAL;
  double stride_ = HUGE_VAL;
  double last_ = -HUGE_VAL;
};

void add_measurements(const Result& result, const StepScale& scale, std::vector<Measurement>& all) {
  // Closer ones would say little more, and crowd out those of other points.
  constexpr double least_gap = 0.25;
  double later = HUGE_VAL;
  if (!result.was_pruned) {
    later = all.emplace_back(Measurement{result.coordinates, result.loss}).progress;
  }
  for (auto so_far = result.curve; !so_far.empty(); so_far = so_far.first(so_far.size() - 1)) {
    if (const double progress = scale.progress_at(so_far.back().step);
        later - progress >= least_gap) {
      const double least = std::ranges::min(so_far, {}, &CurveSample::value).value;
      // Where losses rise again, early ones would lure the search to points that never get further.
      all.push_back({result.coordinates, std::max(least, result.loss), progress});
      later = progress;
    }
  }
}

}  // namespace

double value_at(std::span<const CurveSample> curve, double step) {
  const auto after = std::ranges::upper_bound(curve, step, {}, &CurveSample::step);
  if (after == curve.begin() || after == curve.end()) {
    return after == curve.begin() ? curve.front().value : curve.back().value;
  }
  const CurveSample& before = *std::prev(after);
  return std::lerp(before.value, after->value, (step - before.step) / (after->step - before.step));
}

void estimate_final_losses(const Axes& axes, std::vector<Result>& results) {
  // This bounds the cost, however long the history is.
  constexpr std::size_t most_neighbours = 128;
  std::vector<Result*> furthest_first;
  for (Result& result : results) {
    if (!result.curve.empty()) {
      furthest_first.push_back(&result);
    }
  }
  std::ranges::stable_sort(furthest_first, {},
                           [](const Result* result) { return -result->curve.back().step; });
  const std::span neighbours(furthest_first.data(),
                             std::min(furthest_first.size(), most_neighbours));
  for (Result* result : furthest_first) {
    if (const Result* nearest =
            result->was_pruned ? nearest_beyond(axes, *result, neighbours) : nullptr) {
      result->loss = final_loss_like(*nearest, result->curve.back());
    }
  }
}

std::vector<Measurement> measurements_along_curves(std::span<const Result> results) {
  std::vector<Measurement> measurements;
  const StepScale scale(results);
  if (scale.exists() && std::ranges::any_of(results, &Result::was_pruned)) {
    for (const Result& result : results) {
      add_measurements(result, scale, measurements);
    }
    std::ranges::stable_sort(measurements, {}, &Measurement::loss);
  }
  return measurements;
}

}  // namespace sweepq

#include "search/hypervolume.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <utility>

namespace sweepq {
namespace {

/// How far a belief is expected to fall below a bound, and the derivatives of that.
struct Shortfall {
  double value = 0;
  double by_mean = 0;
  double by_deviation = 0;

  Shortfall operator-(const Shortfall& other) const {
    return {value - other.value, by_mean - other.by_mean, by_deviation - other.by_deviation};
  }
};

Shortfall shortfall_of(const Belief& belief, double bound) {
  constexpr double tail = -6;
  const double z = (bound - belief.mean) / belief.deviation;
  const double near = std::max(z, tail);
  double chance = std::erfc(-near / std::numbers::sqrt2) / 2;
  double standard =
      (std::exp(-near * near / 2) / std::sqrt(2 * std::numbers::pi)) + (near * chance);
  if (z < tail) {
    // The true tail would soon round to 0, and leave no slope to climb. This one falls as a square.
    const double fall = 1 + ((tail - z) * chance / standard / 2);
    standard /= fall * fall;
    chance /= fall * fall * fall;
  }
  return {belief.deviation * standard, -chance, standard - (z * chance)};
}

}  // namespace

HypervolumeGain::HypervolumeGain(std::span<const Dimension> dimensions,
                                 std::vector<std::vector<double>> front)
    : boxes_(1) {
  std::erase_if(front, [&](const std::vector<double>& point) {
    return !std::ranges::equal(point, dimensions, std::less(), {}, &Dimension::reference);
  });
  std::ranges::sort(front);  // That leaves the fewest boxes.
  std::vector<std::vector<std::size_t>> corners(front.size());
  for (std::size_t objective = 0; objective < dimensions.size(); ++objective) {
    const auto& [process, reference, weight_below] = dimensions[objective];
    std::vector<double> losses{reference};
    for (const std::vector<double>& point : front) {
      losses.push_back(point[objective]);
    }
    std::ranges::sort(losses);
    losses.erase(std::ranges::unique(losses).begin(), losses.end());
    for (std::size_t i = 0; i < front.size(); ++i) {
      const auto after = std::ranges::upper_bound(losses, front[i][objective]);
      corners[i].push_back(static_cast<std::size_t>(after - losses.begin()));
    }

    // The volume is that of the losses themselves, and not of what the process has made of them.
    const double range = losses.back() - losses.front();
    double before = losses.front() - (range / 1000);
    std::vector<Mark>& marks = marks_.emplace_back();
    for (const double loss : losses) {
      const double place = process->scaled(loss);
      const double width = place - process->scaled(before);
      marks.push_back({place, width > 0 ? (loss - before) / range / width : 0});
      before = loss;
    }
    marks.front().stretch *= weight_below;
    boxes_.front().push_back({0, marks.size()});
  }
  for (const std::vector<std::size_t>& corner : corners) {
    cut_out(corner);
  }
}

/// Takes away what a point at these marks dominates.
void HypervolumeGain::cut_out(std::span<const std::size_t> corner) {
  constexpr std::size_t most_boxes = 2000;
  for (Box& box : std::exchange(boxes_, {})) {
    if (!std::ranges::equal(corner, box, std::less(), {}, &Side::to)) {
      boxes_.push_back(std::move(box));
      continue;
    }
    for (std::size_t objective = 0; objective < box.size(); ++objective) {
      if (box[objective].from < corner[objective]) {
        boxes_.emplace_back(box)[objective].to = corner[objective];
        box[objective].from = corner[objective];
      }
    }
  }
  // Their number explodes with many objectives. Without the smallest, the gain is only a bit low.
  if (boxes_.size() > most_boxes) {
    std::ranges::stable_sort(boxes_, std::greater(), [](const Box& box) {
      double cells = 1;
      for (const Side& side : box) {
        cells *= static_cast<double>(side.to - side.from);
      }
      return cells;
    });
    boxes_.resize(most_boxes);
  }
}

Expectation HypervolumeGain::at(std::span<const Belief> beliefs) const {
  const std::size_t count = marks_.size();
  // For each objective and mark, the expected shortfall in units of loss.
  std::vector<std::vector<Shortfall>> totals(count, std::vector<Shortfall>(1));
  for (std::size_t objective = 0; objective < count; ++objective) {
    Shortfall before;
    Shortfall total;
    for (const Mark& mark : marks_[objective]) {
      const Shortfall here = shortfall_of(beliefs[objective], mark.place);
      const Shortfall more = here - std::exchange(before, here);
      total.value += mark.stretch * std::max(more.value, 0.0);
      total.by_mean += mark.stretch * more.by_mean;
      total.by_deviation += mark.stretch * more.by_deviation;
      totals[objective].push_back(total);
    }
  }

  Expectation gain{std::numeric_limits<double>::min(), std::vector<double>(count),
                   std::vector<double>(count)};
  std::vector<Shortfall> sides(count);
  for (const Box& box : boxes_) {
    double volume = 1;
    for (std::size_t i = 0; i < count; ++i) {
      sides[i] = totals[i][box[i].to] - totals[i][box[i].from];
      volume *= sides[i].value;
    }
    gain.value += volume;
    for (std::size_t i = 0; i < count && volume > 0; ++i) {
      const double others = volume / sides[i].value;
      gain.by_mean[i] += others * sides[i].by_mean;
      gain.by_deviation[i] += others * sides[i].by_deviation;
    }
  }
  return gain;
}

}  // namespace sweepq

// The tree-structured Parzen estimator of Bergstra et al. (2011), with kernels over all axes at
// once. The best results make one density and all other points another. Candidates are drawn from
// the first, and the one with the highest ratio of the two is proposed.

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "search/model.h"
#include "search/tune.h"

namespace sweepq {
namespace {

/// Candidates are scored this many at a time, which the compiler turns into vector instructions.
constexpr std::size_t batch_size = 24;
using Batch = std::array<Coordinates, batch_size>;
using Scores = std::array<float, batch_size>;

/// The log of a sum of exponentials, for each candidate.
class LogSums {
 public:
  explicit LogSums(const Scores& first) : largest_(first) { scaled_sums_.fill(1); }

  void add(const Scores& logs) {
    constexpr float negligible = -8;
    for (std::size_t i = 0; i < batch_size; ++i) {
      const float lead = logs[i] - largest_[i];
      if (lead > 0) {
        scaled_sums_[i] = (scaled_sums_[i] * std::exp(-lead)) + 1;
        largest_[i] = logs[i];
      } else if (lead > negligible) {
        scaled_sums_[i] += std::exp(lead);
      }
    }
  }

  float at(std::size_t i) const { return largest_[i] + std::log(scaled_sums_[i]); }

 private:
  Scores largest_;
  Scores scaled_sums_{};
};

/// A batch's coordinates on one axis, and what a kernel's log density needs of them.
struct Lane {
  bool is_ordered = true;
  Scores coordinates{};
  /// The log density under the prior, which also stands in where a kernel lacks the axis.
  Scores prior{};
  /// At the kernel's centre.
  Scores peak{};
  /// Ordered: what is lost for each unit of squared distance. Otherwise: at any other level.
  Scores fall{};

  Lane(const Axis& axis, double width, const Batch& batch, std::size_t index)
      : is_ordered(axis.is_ordered()) {
    for (std::size_t i = 0; i < batch_size; ++i) {
      if (const double coordinate = batch[i][index]; coordinate != absent) {
        set(i, axis, width, coordinate);
      }
    }
  }

  void set(std::size_t i, const Axis& axis, double width, double coordinate) {
    const double density = axis.density_at(coordinate);
    coordinates[i] = static_cast<float>(coordinate);
    prior[i] = static_cast<float>(std::log(density));
    if (is_ordered) {
      peak[i] = static_cast<float>(-std::log(width * std::sqrt(2 * std::numbers::pi)));
      fall[i] = static_cast<float>(1 / (2 * width * width));
      return;
    }
    const double at_centre = ((1 - width) * static_cast<double>(axis.levels())) + (width * density);
    peak[i] = static_cast<float>(std::log(at_centre));
    fall[i] = static_cast<float>(std::log(at_centre / (width * density)));
  }

  void add_kernel(double centre, Scores& __restrict logs) const {
    const auto at = static_cast<float>(centre);
    if (centre == absent) {
      for (std::size_t i = 0; i < batch_size; ++i) {
        logs[i] += prior[i];
      }
    } else if (is_ordered) {
      for (std::size_t i = 0; i < batch_size; ++i) {
        const float distance = coordinates[i] - at;
        logs[i] += peak[i] - (fall[i] * distance * distance);
      }
    } else {
      for (std::size_t i = 0; i < batch_size; ++i) {
        logs[i] += peak[i] - (coordinates[i] == at ? 0 : fall[i]);
      }
    }
  }
};

/// A mixture of the prior and of one kernel around each of some points.
class Density {
 public:
  explicit Density(const Axes& axes) : axes_(axes) {}

  void add(const Coordinates& centre, double weight) {
    kernels_.push_back({&centre, weight, static_cast<float>(std::log(weight))});
    total_weight_ += weight;
  }

  /// For an ordered axis a deviation, and for another the chance of drawing from the prior.
  void set_widths(std::vector<double> widths) { widths_ = std::move(widths); }

  Coordinates draw(Random& random) const {
    double ticket = random.uniform() * total_weight_;
    for (const Kernel& kernel : kernels_) {
      ticket -= kernel.weight;
      if (ticket < 0) {
        return draw_near(*kernel.centre, random);
      }
    }
    return axes_.draw(random);
  }

  /// Up to a constant.
  LogSums log_densities(const Batch& batch) const {
    std::vector<Lane> lanes;
    Scores logs{};
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      lanes.emplace_back(axes_[axis], widths_[axis], batch, axis).add_kernel(absent, logs);
    }
    LogSums sums(logs);
    for (const Kernel& kernel : kernels_) {
      logs.fill(kernel.log_weight);
      for (std::size_t axis = 0; axis < lanes.size(); ++axis) {
        lanes[axis].add_kernel((*kernel.centre)[axis], logs);
      }
      sums.add(logs);
    }
    return sums;
  }

 private:
  struct Kernel {
    const Coordinates* centre;
    double weight;
    float log_weight;
  };

  Coordinates draw_near(Coordinates coordinates, Random& random) const {
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      double& coordinate = coordinates[axis];
      if (coordinate != absent && axes_[axis].is_ordered()) {
        // What falls beyond an end is mirrored back.
        coordinate = std::abs(std::remainder(coordinate + (widths_[axis] * random.normal()), 2));
      } else if (random.uniform() < widths_[axis]) {
        coordinate = absent;
      }
    }
    axes_.settle(coordinates, random);
    return coordinates;
  }

  const Axes& axes_;
  std::vector<Kernel> kernels_;
  std::vector<double> widths_;
  /// The prior weighs 1.
  double total_weight_ = 1;
};

std::size_t count_good(const Evidence& evidence) {
  const double good_share = TUNE(GS, 0.15);
  constexpr std::size_t most_good = 25;
  const auto ended = static_cast<double>(evidence.done.size() + evidence.failed.size());
  return std::min(
      {static_cast<std::size_t>(std::ceil(good_share * ended)), most_good, evidence.done.size()});
}

/// By rank, so that the scale of the losses plays no part. The mean is about 1.
double weight_of_rank(std::size_t rank, std::size_t count) {
  const double power = TUNE(WP, 2);
  return (power + 1) *
         std::pow(1 - ((static_cast<double>(rank) + 0.5) / static_cast<double>(count)), power);
}

/// The deviation of the good points along an axis. Nothing if none has it.
std::optional<double> spread_of(std::span<const Result> good, std::size_t axis) {
  double weights = 0;
  double sum = 0;
  double squares = 0;
  for (std::size_t rank = 0; rank < good.size(); ++rank) {
    if (const double coordinate = good[rank].coordinates[axis]; coordinate != absent) {
      const double weight = weight_of_rank(rank, good.size());
      weights += weight;
      sum += weight * coordinate;
      squares += weight * coordinate * coordinate;
    }
  }
  if (weights == 0) {
    return std::nullopt;
  }
  return std::sqrt(std::max((squares / weights) - std::pow(sum / weights, 2), 0.0));
}

/// Kernels narrow as the good points gather, but only as fast as results come in.
std::vector<double> widths_for(const Axes& axes, std::span<const Result> good, double results) {
  const double least_width = TUNE(LW, 2) / std::pow(results, TUNE(LP, 1));
  std::vector<double> widths;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (!axes[axis].is_ordered()) {
      widths.push_back(TUNE(CW, 0.3));
      continue;
    }
    const double spacing = axes[axis].spacing_at(std::max(good.front().coordinates[axis], 0.0));
    const double width = TUNE(SF, 0.6) * spread_of(good, axis).value_or(1);
    widths.push_back(std::min(std::max({width, least_width, TUNE(SP, 0.5) * spacing}), 0.5));
  }
  return widths;
}

class Tpe : public Model {
 public:
  Tpe(const Axes& axes, const Evidence& evidence) : good_(axes), bad_(axes) {
    const std::span<const Result> done = evidence.done;
    const std::size_t good_count = count_good(evidence);
    for (std::size_t rank = 0; rank < good_count; ++rank) {
      good_.add(done[rank].coordinates, weight_of_rank(rank, good_count));
    }
    for (const Result& result : done.subspan(good_count)) {
      bad_.add(result.coordinates, 1);
    }
    // Running points count as bad, so that the next one goes elsewhere.
    for (const auto* points : {&evidence.failed, &evidence.pending}) {
      for (const Coordinates& point : *points) {
        bad_.add(point, 1);
      }
    }
    std::vector<double> widths = widths_for(
        axes, done.first(good_count), static_cast<double>(done.size() + evidence.failed.size()));
    good_.set_widths(widths);
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      widths[axis] *= axes[axis].is_ordered() ? TUNE(BW, 1.5) : 1;
    }
    bad_.set_widths(std::move(widths));
  }

  std::optional<Coordinates> propose(const IsOpen& is_open, Random& random) override {
    constexpr int most_batches = 20;
    for (int i = 0; i < most_batches; ++i) {
      if (std::optional<Coordinates> best = best_of_batch(is_open, random)) {
        bad_.add(proposed_.emplace_back(*best), 1);
        return best;
      }
    }
    return std::nullopt;
  }

 private:
  std::optional<Coordinates> best_of_batch(const IsOpen& is_open, Random& random) const {
    Batch batch;
    std::ranges::generate(batch, [&] { return good_.draw(random); });
    const LogSums good = good_.log_densities(batch);
    const LogSums bad = bad_.log_densities(batch);
    std::vector<std::pair<float, std::size_t>> ranked;
    for (std::size_t i = 0; i < batch_size; ++i) {
      ranked.emplace_back(bad.at(i) - good.at(i), i);
    }
    std::ranges::sort(ranked);
    for (const auto& [score, i] : ranked) {
      if (is_open(batch[i])) {
        return batch[i];
      }
    }
    return std::nullopt;
  }

  Density good_;
  Density bad_;
  /// A deque, since `bad_` points into it.
  std::deque<Coordinates> proposed_;
};

}  // namespace

std::unique_ptr<Model> fit_tpe(const Axes& axes, const Evidence& evidence) {
  return std::make_unique<Tpe>(axes, evidence);
}

}  // namespace sweepq

// The formulas are those of Rasmussen and Williams, "Gaussian Processes for Machine Learning",
// chapters 2 and 5.

#include "search/gaussian_process.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "search/minimise.h"

namespace sweepq {
namespace {

using Eigen::ArrayXd;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// What the process expects far from all results: 0 is their mean, and 1 the worst of them. Good
/// results are over-represented, so their mean would send trial after trial into empty corners.
constexpr double pessimism = 1;
/// Times the square of each length scale, so that no parameter is written off too soon.
constexpr double length_cost = 0.2;
/// Between two losses, in units of a typical gap.
constexpr double widest_gap = 1e12;

/// What is learnt, as logarithms but for the power. The length scales come last: one for each axis,
/// and then that of the progress, if it is modelled.
using Settings = std::vector<double>;
constexpr std::size_t signal = 0;
constexpr std::size_t noise = 1;
constexpr std::size_t power = 2;
constexpr std::size_t knee = 3;
constexpr std::size_t first_length = 4;

/// A normal prior within bounds.
struct Prior {
  double mean;
  double deviation;
  double lower;
  double upper;
  double start;
};

Prior prior_of(std::size_t setting, std::size_t axis_count) {
  switch (setting) {
    case signal:
      return {.mean = 0, .deviation = 2, .lower = -4, .upper = 9, .start = 0};
    case noise:
      return {.mean = -8, .deviation = 5, .lower = -20, .upper = 1, .start = -5};
    case power:
      return {.mean = 1, .deviation = 1, .lower = -2, .upper = 1, .start = 0.5};
    case knee:
      return {.mean = 0, .deviation = 1.5, .lower = -3, .upper = 12, .start = 0};
    default:
      break;
  }
  if (setting == first_length + axis_count) {  // Early losses say much about later ones.
    return {.mean = 0.5, .deviation = 0.5, .lower = -2, .upper = 3, .start = 0.5};
  }
  // Points lie further apart among more axes (Hvarfner et al., 2024).
  const double usual = std::log(std::sqrt(static_cast<double>(axis_count)) / 4);
  return {.mean = usual, .deviation = 1, .lower = -4.5, .upper = 5, .start = usual};
}

/// Losses as their distance from the best, in units of a typical one.
ArrayXd gaps_of(const std::vector<Measurement>& results, double typical_half_gap) {
  ArrayXd gaps(std::ssize(results));
  for (Index i = 0; i < gaps.size(); ++i) {
    const double half_gap = (results[i].loss / 2) - (results.front().loss / 2);
    gaps[i] = std::min(half_gap / typical_half_gap, widest_gap);
  }
  return gaps;
}

/// Halved, since the difference of two losses may overflow.
double typical_half_gap(const std::vector<Measurement>& results) {
  const double best = results.front().loss;
  const auto first_worse = std::ranges::upper_bound(results, best, {}, &Measurement::loss);
  const double median = first_worse[(results.end() - first_worse - 1) / 2].loss;
  return std::max((median / 2) - (best / 2), std::numeric_limits<double>::min());
}

/// A Box-Cox transform of gaps. Below the knee it is nearly straight. Above it, power 1 leaves it
/// so, 0 takes the logarithm, and less levels off.
struct Transform {
  double exponent;
  double knee_gap;

  explicit Transform(const Settings& settings)
      : exponent(settings[power]), knee_gap(std::exp(settings[knee])) {}

  double logarithm_of(double gap) const { return std::log1p(gap / knee_gap); }
  double of_logarithm(double logarithm) const {
    return exponent == 0 ? logarithm : std::expm1(exponent * logarithm) / exponent;
  }

  double apply(double gap) const {
    return gap < 0 ? gap / knee_gap : of_logarithm(logarithm_of(gap));
  }

  /// Infinite for a value above where it levels off.
  double invert(double value) const {
    if (value < 0) {
      return value * knee_gap;
    }
    const double logarithm =
        exponent == 0 ? value : std::log1p(std::max(exponent * value, -1.0)) / exponent;
    return std::expm1(logarithm) * knee_gap;
  }
};

/// Gaps after the transform, scaled to deviation 1.
struct Targets {
  VectorXd values;
  /// What they were divided by.
  double deviation = 1;
  /// The log of how much the transform stretches them, without which squeezing would always pay.
  double log_stretch = 0;

  Targets(const ArrayXd& gaps, const Settings& settings) : values(gaps.size()) {
    const Transform transform(settings);
    for (Index i = 0; i < gaps.size(); ++i) {
      const double logarithm = transform.logarithm_of(gaps[i]);
      values[i] = transform.of_logarithm(logarithm);
      log_stretch += ((transform.exponent - 1) * logarithm) - settings[knee];
    }
    const auto count = static_cast<double>(gaps.size());
    values.array() -= values.mean();
    deviation = std::sqrt(values.squaredNorm() / count);
    values /= deviation;
    values.array() -= pessimism * values[values.size() - 1];
    log_stretch -= count * std::log(deviation);
  }
};

/// All that lies between a loss and its target.
struct LossScale {
  double best_loss;
  double half_gap;
  Transform transform;
  double deviation;
  double best_target;
};

/// Points, with a column for each axis, and perhaps a last one for the progress.
class Sites {
 public:
  Sites(const Axes& axes, const std::vector<Measurement>& results, bool has_progress)
      : axes_(axes), places_(std::ssize(results), axes.size() + (has_progress ? 1 : 0)) {
    for (Index row = 0; row < places_.rows(); ++row) {
      set(row, results[row].coordinates, results[row].progress);
    }
  }

  const Axes& axes() const { return axes_; }
  Index size() const { return places_.rows(); }
  double place(Index row, std::size_t axis) const { return places_(row, static_cast<Index>(axis)); }
  std::size_t columns() const { return static_cast<std::size_t>(places_.cols()); }

  /// A parameter that does not apply is taken to be in the middle, or at a level of its own.
  double place_of(const Coordinates& point, std::size_t axis, double progress = 1) const {
    if (axis == axes_.size()) {
      return progress;
    }
    return point[axis] == nowhere && axes_[axis].is_ordered() ? 0.5 : point[axis];
  }

  /// Of one value for each site, the least among the sites that got furthest.
  double least_at_end(const VectorXd& values) const {
    if (columns() == axes_.size()) {
      return values.minCoeff();
    }
    const ArrayXd progress = places_.col(places_.cols() - 1);
    return (progress == progress.maxCoeff()).select(values.array(), HUGE_VAL).minCoeff();
  }

  void add(const Coordinates& point) {
    places_.conservativeResize(size() + 1, Eigen::NoChange);
    set(size() - 1, point, 1);
  }

  /// From each of the last `count` sites to a place on an ordered axis.
  auto offsets(std::size_t axis, double place, Index count) const {
    return place - places_.col(static_cast<Index>(axis)).tail(count).array();
  }

  /// Adds `weight` times the squared distances along one axis, from the last sites to a place.
  void add_squares(std::size_t axis, double place, double weight, Eigen::Ref<ArrayXd> sums) const {
    if (axis == axes_.size() || axes_[axis].is_ordered()) {
      sums += weight * offsets(axis, place, sums.size()).square();
    } else {
      sums += weight * (offsets(axis, place, sums.size()) != 0).cast<double>();
    }
  }

 private:
  void set(Index row, const Coordinates& point, double progress) {
    for (std::size_t axis = 0; axis < columns(); ++axis) {
      places_(row, static_cast<Index>(axis)) = place_of(point, axis, progress);
    }
  }

  const Axes& axes_;
  MatrixXd places_;
};

/// Between one point and several.
struct Covariances {
  ArrayXd values;
  /// Their derivatives by the scaled squared distances.
  ArrayXd slopes;
};

struct Kernel {
  double signal_variance;
  double noise_variance;
  /// One over the square of each length scale.
  std::vector<double> weights;

  explicit Kernel(const Settings& settings)
      : signal_variance(std::exp(settings[signal])), noise_variance(std::exp(settings[noise])) {
    for (std::size_t i = first_length; i < settings.size(); ++i) {
      weights.push_back(std::exp(-2 * settings[i]));
    }
  }

  /// Keeps the matrix positive definite despite rounding.
  double jitter() const { return signal_variance * 1e-12; }

  Covariances at(const ArrayXd& squared_distances) const {
    const ArrayXd distances = (5 * squared_distances).sqrt();
    const ArrayXd decay = signal_variance * (-distances).exp();
    return {(1 + distances + (distances.square() / 3)) * decay, -5.0 / 6 * (1 + distances) * decay};
  }

  Covariances between(const Sites& sites, const Coordinates& point) const {
    ArrayXd squares = ArrayXd::Zero(sites.size());
    for (std::size_t axis = 0; axis < weights.size(); ++axis) {
      sites.add_squares(axis, sites.place_of(point, axis), weights[axis], squares);
    }
    return at(squares);
  }

  /// The lower triangles of the covariances, with the noise, and of their slopes.
  std::pair<MatrixXd, MatrixXd> among(const Sites& sites) const {
    MatrixXd values = MatrixXd::Zero(sites.size(), sites.size());
    MatrixXd slopes = values;
    for (Index site = 0; site < sites.size(); ++site) {
      ArrayXd squares = ArrayXd::Zero(sites.size() - site);
      for (std::size_t axis = 0; axis < weights.size(); ++axis) {
        sites.add_squares(axis, sites.place(site, axis), weights[axis], squares);
      }
      const Covariances column = at(squares);
      values.col(site).tail(squares.size()) = column.values;
      slopes.col(site).tail(squares.size()) = column.slopes;
      values(site, site) += noise_variance + jitter();
    }
    return {std::move(values), std::move(slopes)};
  }
};

/// The lower triangle of the inverse of `factor` times its transpose. Column by column, since that
/// skips the zeros, and takes a third of the work of solving for an identity matrix.
MatrixXd inverse_from(const MatrixXd& factor) {
  const Index size = factor.rows();
  MatrixXd inverse = MatrixXd::Identity(size, size);
  for (Index column = size - 1; column >= 0; --column) {
    const Index below = size - column - 1;
    const double pivot = factor(column, column);
    const VectorXd multipliers = factor.col(column).tail(below) / pivot;
    VectorXd product = VectorXd::Zero(below);
    if (below > 0) {
      product.noalias() =
          inverse.bottomRightCorner(below, below).selfadjointView<Eigen::Lower>() * multipliers;
    }
    inverse.col(column).tail(below) = -product;
    inverse(column, column) = (1 / (pivot * pivot)) + multipliers.dot(product);
  }
  return inverse;
}

/// Minus the log posterior density of the settings.
class Misfit {
 public:
  Misfit(Sites sites, ArrayXd gaps) : sites_(std::move(sites)), gaps_(std::move(gaps)) {}

  double operator()(const Settings& settings, Settings& gradient) const {
    const Kernel kernel(settings);
    const auto [covariances, slopes] = kernel.among(sites_);
    const Eigen::LLT<MatrixXd> cholesky(covariances);
    if (cholesky.info() != Eigen::Success) {
      return std::numeric_limits<double>::infinity();
    }
    const Targets targets(gaps_, settings);
    const VectorXd pulls = cholesky.solve(targets.values);
    const double data_fit = pulls.dot(targets.values);
    const MatrixXd inverse = inverse_from(cholesky.matrixLLT());

    gradient[noise] = kernel.noise_variance * (inverse.trace() - pulls.squaredNorm()) / 2;
    gradient[signal] = ((static_cast<double>(pulls.size()) - data_fit) / 2) - gradient[noise];
    gradient[power] = transform_slope(settings, power, pulls);
    gradient[knee] = transform_slope(settings, knee, pulls);
    for (Index site = 0; site + 1 < sites_.size(); ++site) {
      const Index below = sites_.size() - site - 1;
      const ArrayXd by_distance =
          (inverse.col(site).tail(below) - (pulls[site] * pulls.tail(below))).array() *
          slopes.col(site).tail(below).array();
      add_length_slopes(kernel, site, by_distance, gradient);
    }
    return (data_fit / 2) + cholesky.matrixLLT().diagonal().array().log().sum() -
           targets.log_stretch + add_priors(settings, gradient);
  }

 private:
  /// By central differences, which cost little beside the matrices.
  double transform_slope(Settings settings, std::size_t setting, const VectorXd& pulls) const {
    constexpr double nudge = 1e-4;
    settings[setting] += nudge;
    const Targets above(gaps_, settings);
    settings[setting] -= 2 * nudge;
    const Targets below(gaps_, settings);
    return (pulls.dot(above.values - below.values) - above.log_stretch + below.log_stretch) /
           (2 * nudge);
  }

  /// `by_distance` holds the misfit's derivatives by the squared distances to the later sites.
  void add_length_slopes(const Kernel& kernel, Index site, const ArrayXd& by_distance,
                         Settings& gradient) const {
    ArrayXd squares(by_distance.size());
    for (std::size_t axis = 0; axis < kernel.weights.size(); ++axis) {
      squares.setZero();
      sites_.add_squares(axis, sites_.place(site, axis), kernel.weights[axis], squares);
      gradient[first_length + axis] -= 2 * (by_distance * squares).sum();
    }
  }

  double add_priors(const Settings& settings, Settings& gradient) const {
    double penalty = 0;
    for (std::size_t i = 0; i < settings.size(); ++i) {
      const Prior prior = prior_of(i, sites_.axes().size());
      const double z = (settings[i] - prior.mean) / prior.deviation;
      penalty += z * z / 2;
      gradient[i] += z / prior.deviation;
    }
    for (std::size_t i = first_length; i < first_length + sites_.axes().size(); ++i) {
      const double cost = length_cost * std::exp(2 * settings[i]);
      penalty += cost;
      gradient[i] += 2 * cost;
    }
    return penalty;
  }

  Sites sites_;
  ArrayXd gaps_;
};

Settings learn_settings(const Sites& sites, const ArrayXd& gaps) {
  Settings start;
  Descent descent{.least_gain = 0.02};
  for (std::size_t i = 0; i < first_length + sites.columns(); ++i) {
    const Prior prior = prior_of(i, sites.axes().size());
    start.push_back(prior.start);
    descent.lower.push_back(prior.lower);
    descent.upper.push_back(prior.upper);
  }
  return minimise(Misfit(sites, gaps), start, descent);
}

}  // namespace

struct GaussianProcess::Posterior {
  Kernel kernel;
  Sites sites;
  LossScale scale;
  /// The Cholesky factor of the sites' covariances, in the lower triangle.
  MatrixXd factor;
  /// The mean at a point is these times its covariances with the sites.
  VectorXd pulls;
  double best_mean = 0;

  void take_in(const VectorXd& targets) {
    Eigen::LLT<MatrixXd> cholesky(kernel.among(sites).first);
    while (cholesky.info() != Eigen::Success) {
      kernel.noise_variance *= 100;
      cholesky.compute(kernel.among(sites).first);
    }
    factor = cholesky.matrixLLT();
    pulls = cholesky.solve(targets);
    best_mean = sites.least_at_end(targets - ((kernel.noise_variance + kernel.jitter()) * pulls));
  }

  VectorXd whiten(const ArrayXd& covariances) const {
    return factor.triangularView<Eigen::Lower>().solve(covariances.matrix());
  }

  double deviation_given(double explained_variance) const {
    return std::sqrt(std::max(kernel.signal_variance - explained_variance, kernel.jitter()));
  }
};

GaussianProcess::GaussianProcess(const Axes& axes, const std::vector<Measurement>& lessons,
                                 const std::vector<Measurement>& results) {
  const double half_gap = typical_half_gap(lessons);
  const bool has_progress =
      std::ranges::any_of(results, [](const Measurement& one) { return one.progress < 1; });
  const Settings settings =
      learn_settings(Sites(axes, lessons, has_progress), gaps_of(lessons, half_gap));
  const Targets targets(gaps_of(results, half_gap), settings);
  const LossScale scale{results.front().loss, half_gap, Transform(settings), targets.deviation,
                        targets.values[0]};
  posterior_ = std::make_unique<Posterior>(
      Posterior{Kernel(settings), Sites(axes, results, has_progress), scale});
  posterior_->take_in(targets.values);
}

GaussianProcess::~GaussianProcess() = default;

void GaussianProcess::assume(const Coordinates& point) {
  Posterior& posterior = *posterior_;
  const ArrayXd covariances = posterior.kernel.between(posterior.sites, point).values;
  const VectorXd whitened = posterior.whiten(covariances);
  const Index size = posterior.sites.size();
  posterior.best_mean = std::min(posterior.best_mean, posterior.pulls.dot(covariances.matrix()));
  posterior.sites.add(point);
  posterior.factor.conservativeResize(size + 1, size + 1);
  posterior.factor.col(size).setZero();
  posterior.factor.row(size).head(size) = whitened;
  posterior.factor(size, size) =
      posterior.deviation_given(whitened.squaredNorm() - (100 * posterior.kernel.jitter()));
  // A loss that is as expected moves no mean.
  posterior.pulls.conservativeResize(size + 1);
  posterior.pulls[size] = 0;
}

double GaussianProcess::best_mean() const {
  return posterior_->best_mean;
}

double GaussianProcess::scaled(double loss) const {
  const LossScale& scale = posterior_->scale;
  const double gap = ((loss / 2) - (scale.best_loss / 2)) / scale.half_gap;
  return scale.best_target +
         (scale.transform.apply(std::clamp(gap, -widest_gap, widest_gap)) / scale.deviation);
}

double GaussianProcess::unscaled(double mean) const {
  const LossScale& scale = posterior_->scale;
  const double gap = scale.transform.invert((mean - scale.best_target) * scale.deviation);
  return scale.best_loss + (2 * gap * scale.half_gap);
}

std::vector<Belief> GaussianProcess::beliefs_at(const std::vector<Coordinates>& points) const {
  const Posterior& posterior = *posterior_;
  std::vector<Belief> beliefs(points.size());
  MatrixXd columns(posterior.sites.size(), std::ssize(points));
  for (Index i = 0; i < columns.cols(); ++i) {
    columns.col(i) = posterior.kernel.between(posterior.sites, points[i]).values;
    beliefs[i].mean = posterior.pulls.dot(columns.col(i));
  }
  posterior.factor.triangularView<Eigen::Lower>().solveInPlace(columns);
  for (Index i = 0; i < columns.cols(); ++i) {
    beliefs[i].deviation = posterior.deviation_given(columns.col(i).squaredNorm());
  }
  return beliefs;
}

Belief GaussianProcess::belief_with_slopes(const Coordinates& point) const {
  const Posterior& posterior = *posterior_;
  const Sites& sites = posterior.sites;
  const Covariances covariances = posterior.kernel.between(sites, point);
  const VectorXd whitened = posterior.whiten(covariances.values);
  const VectorXd shares =
      posterior.factor.triangularView<Eigen::Lower>().transpose().solve(whitened);
  Belief belief{.mean = posterior.pulls.dot(covariances.values.matrix()),
                .deviation = posterior.deviation_given(whitened.squaredNorm()),
                .mean_slopes = std::vector<double>(point.size()),
                .deviation_slopes = std::vector<double>(point.size())};
  VectorXd slopes(sites.size());
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    if (sites.axes()[axis].is_ordered() && point[axis] != nowhere) {
      slopes = 2 * posterior.kernel.weights[axis] * covariances.slopes *
               sites.offsets(axis, point[axis], sites.size());
      belief.mean_slopes[axis] = posterior.pulls.dot(slopes);
      belief.deviation_slopes[axis] = -shares.dot(slopes) / belief.deviation;
    }
  }
  return belief;
}

std::vector<Measurement> thin_out(const std::vector<Measurement>& results, std::size_t count) {
  if (results.size() <= count) {
    return results;
  }
  const std::size_t half = count / 2;
  std::vector<Measurement> kept(results.begin(),
                                results.begin() + static_cast<std::ptrdiff_t>(half));
  for (std::size_t i = 1; i <= half; ++i) {
    kept.push_back(results[half - 1 + (i * (results.size() - half) / half)]);
  }
  return kept;
}

}  // namespace sweepq

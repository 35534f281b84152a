// The kernel is a product over points and progress, as in Lin et al., "Scaling Gaussian Processes
// for Learning Curve Prediction via Latent Kronecker Structure" (2024), with a term for each curve.
// The constants were tuned with bench/curves.py.

#include "search/curve_model.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <utility>

namespace sweepq {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// What is learnt, as logarithms. A length scale for each axis follows these.
constexpr Index shared_variance = 0;
constexpr Index own_variance = 1;
constexpr Index shared_time_scale = 2;
constexpr Index own_time_scale = 3;
constexpr Index first_scale = 4;

constexpr double noise_variance = 0.004;
/// Of both the height and the slope of the line.
constexpr double line_variance = 0.35;

double usual_line(double progress) {
  constexpr double usual_gain = 0.8;
  return -usual_gain * progress;
}

/// Curves fan out as they go on.
template <class Progress>
auto spread_at(const Progress& progress) {
  constexpr double growth = 0.2;
  return 1 + (growth * progress);
}

VectorXd usual_settings(std::size_t axis_count) {
  // Points lie further apart among more axes.
  const double length =
      std::log(std::sqrt(static_cast<double>(std::max<std::size_t>(axis_count, 1))) / 3.8);
  VectorXd settings = VectorXd::Constant(first_scale + static_cast<Index>(axis_count), length);
  settings[shared_variance] = 0.8;
  settings[own_variance] = -1.2;
  settings[shared_time_scale] = 0.15;
  settings[own_time_scale] = 1;
  return settings;
}

/// Matérn 5/2, of squared distances.
ArrayXXd likeness(const ArrayXXd& squares) {
  const ArrayXXd distances = (5 * squares).sqrt();
  return (1 + distances + (distances.square() / 3)) * (-distances).exp();
}

/// Minus twice its derivative.
ArrayXXd likeness_slope(const ArrayXXd& squares) {
  const ArrayXXd distances = (5 * squares).sqrt();
  return 5.0 / 3 * (1 + distances) * (-distances).exp();
}

/// A row for each point. A parameter that does not apply is in the middle, or at a level of its
/// own.
ArrayXXd places_of(const Axes& axes, const std::vector<Coordinates>& points) {
  ArrayXXd places(std::ssize(points), axes.size());
  for (Index row = 0; row < places.rows(); ++row) {
    for (Index axis = 0; axis < places.cols(); ++axis) {
      const double coordinate = points[row][axis];
      places(row, axis) = coordinate == nowhere && axes[axis].is_ordered() ? 0.5 : coordinate;
    }
  }
  return places;
}

/// From each of `rows` to each of `columns`.
ArrayXXd differences(const ArrayXd& rows, const ArrayXd& columns) {
  return rows.replicate(1, columns.size()).rowwise() - columns.transpose();
}

ArrayXXd products(const ArrayXd& values) {
  return values.matrix() * values.matrix().transpose();
}

}  // namespace

class CurveModel::Posterior {
 public:
  Posterior(const Axes& axes, const std::vector<ModelledCurve>& curves) : axes_(axes) {
    std::vector<Coordinates> points;
    std::vector<double> progress;
    std::vector<double> residuals;
    for (const ModelledCurve& curve : curves) {
      for (const ModelledCurve::Sample& sample : curve.samples) {
        curve_of_.push_back(std::ssize(points));
        progress.push_back(sample.progress);
        residuals.push_back(sample.value - usual_line(sample.progress));
      }
      points.push_back(curve.coordinates);
    }
    places_ = places_of(axes, points);
    progress_ = Eigen::Map<ArrayXd>(progress.data(), std::ssize(progress));
    residuals_ = Eigen::Map<VectorXd>(residuals.data(), std::ssize(residuals));
    lags_ = differences(progress_, progress_).abs();
  }

  void take(const VectorXd& settings) {
    settings_ = settings;
    squares_ = squares_between(places_, places_);
    likeness_ = by_samples(likeness(squares_));
    shared_ = setting(shared_variance) * products(spread_at(progress_)) *
              (-0.5 * (lags_ / setting(shared_time_scale)).square()).exp();
    own_ = ArrayXXd::Zero(lags_.rows(), lags_.cols());
    for (Index j = 0; j < own_.cols(); ++j) {
      for (Index i = 0; i < own_.rows(); ++i) {
        if (curve_of_[i] == curve_of_[j]) {
          own_(i, j) = own_covariance(progress_[i], progress_[j]);
        }
      }
    }
    MatrixXd covariances =
        (shared_ * likeness_) + own_ + (line_variance * (1 + products(progress_)));
    covariances.diagonal().array() += noise_variance;
    cholesky_.compute(covariances);
    pulls_ = cholesky_.solve(residuals_);
  }

  /// A step up the log posterior density, scaled by a guess at its curvature.
  VectorXd better_settings() const {
    constexpr double longest_step = 0.3;
    ArrayXd precision = ArrayXd::Constant(settings_.size(), std::pow(0.67, -2));
    precision.head(first_scale) = std::pow(0.35, -2);
    const auto samples = static_cast<double>(pulls_.size());
    ArrayXd curvature = precision + 2 + (samples / 10);
    curvature.head(first_scale) += samples / 7;
    const ArrayXd slopes = likelihood_slopes().array() -
                           (precision * (settings_ - usual_settings(axes_.size())).array());
    return settings_.array() + (slopes / curvature).min(longest_step).max(-longest_step);
  }

  /// `curves` has the place of each point's own curve, or is empty.
  std::vector<Belief> ends_at(const ArrayXXd& places,
                              const std::vector<std::size_t>& curves) const {
    const ArrayXXd near = likeness(squares_between(places_, places));
    const ArrayXd to_end = setting(shared_variance) * spread_at(1.0) * spread_at(progress_) *
                           (-0.5 * ((1 - progress_) / setting(shared_time_scale)).square()).exp();
    MatrixXd covariances(progress_.size(), places.rows());
    std::vector<Belief> beliefs(places.rows());
    for (Index point = 0; point < places.rows(); ++point) {
      for (Index i = 0; i < progress_.size(); ++i) {
        const bool is_own = !curves.empty() && std::cmp_equal(curves[point], curve_of_[i]);
        covariances(i, point) = (to_end[i] * near(curve_of_[i], point)) +
                                (is_own ? own_covariance(progress_[i], 1) : 0) +
                                (line_variance * (1 + progress_[i]));
      }
      beliefs[point].mean = usual_line(1) + pulls_.dot(covariances.col(point));
    }
    cholesky_.matrixL().solveInPlace(covariances);
    const double variance = (setting(shared_variance) * std::pow(spread_at(1.0), 2)) +
                            own_covariance(1, 1) + (2 * line_variance);
    for (Index point = 0; point < places.rows(); ++point) {
      beliefs[point].deviation =
          std::sqrt(std::max(variance - covariances.col(point).squaredNorm(), noise_variance / 50));
    }
    return beliefs;
  }

  /// In length scales, from each of `rows` to each of `columns`.
  ArrayXXd squares_between(const ArrayXXd& rows, const ArrayXXd& columns) const {
    ArrayXXd squares = ArrayXXd::Zero(rows.rows(), columns.rows());
    for (Index axis = 0; axis < rows.cols(); ++axis) {
      add_squares(axis, rows, columns, squares);
    }
    return squares;
  }

  const Axes& axes() const { return axes_; }
  const ArrayXXd& places() const { return places_; }

 private:
  double setting(Index which) const { return std::exp(settings_[which]); }

  double own_covariance(double progress, double other) const {
    return spread_at(progress) * spread_at(other) *
           std::exp(settings_[own_variance] -
                    (std::abs(progress - other) / setting(own_time_scale)));
  }

  void add_squares(Index axis, const ArrayXXd& rows, const ArrayXXd& columns,
                   ArrayXXd& sums) const {
    // Two alternatives are as far apart as two random numbers of a range usually are.
    constexpr double between_levels = 0.25;
    const double weight = std::exp(-2 * settings_[first_scale + axis]);
    for (Index point = 0; point < sums.cols(); ++point) {
      const auto offsets = rows.col(axis) - columns(point, axis);
      if (axes_[axis].is_ordered()) {
        sums.col(point) += weight * offsets.square();
      } else {
        sums.col(point) += weight * between_levels * (offsets != 0).cast<double>();
      }
    }
  }

  ArrayXXd by_samples(const ArrayXXd& by_curves) const {
    ArrayXXd values(lags_.rows(), lags_.cols());
    for (Index j = 0; j < values.cols(); ++j) {
      for (Index i = 0; i < values.rows(); ++i) {
        values(i, j) = by_curves(curve_of_[i], curve_of_[j]);
      }
    }
    return values;
  }

  ArrayXXd summed_by_curves(const ArrayXXd& by_samples) const {
    ArrayXXd sums = ArrayXXd::Zero(places_.rows(), places_.rows());
    for (Index j = 0; j < by_samples.cols(); ++j) {
      for (Index i = 0; i < by_samples.rows(); ++i) {
        sums(curve_of_[i], curve_of_[j]) += by_samples(i, j);
      }
    }
    return sums;
  }

  VectorXd likelihood_slopes() const {
    const MatrixXd inverse = cholesky_.solve(MatrixXd::Identity(lags_.rows(), lags_.cols()));
    // The slope of the log likelihood by each covariance.
    const ArrayXXd by_covariance = (products(pulls_.array()) - inverse.array()) / 2;
    const ArrayXXd by_shared = by_covariance * shared_ * likeness_;
    VectorXd slopes(settings_.size());
    slopes[shared_variance] = by_shared.sum();
    slopes[shared_time_scale] = (by_shared * (lags_ / setting(shared_time_scale)).square()).sum();
    slopes[own_variance] = (by_covariance * own_).sum();
    slopes[own_time_scale] = (by_covariance * own_ * lags_).sum() / setting(own_time_scale);
    const ArrayXXd by_square = summed_by_curves(by_covariance * shared_) * likeness_slope(squares_);
    for (Index axis = 0; axis < places_.cols(); ++axis) {
      ArrayXXd squares = ArrayXXd::Zero(places_.rows(), places_.rows());
      add_squares(axis, places_, places_, squares);
      slopes[first_scale + axis] = (by_square * squares).sum();
    }
    return slopes;
  }

  const Axes& axes_;
  VectorXd settings_;

  // By curves.
  ArrayXXd places_;
  ArrayXXd squares_;

  // By samples.
  std::vector<Index> curve_of_;
  ArrayXd progress_;
  VectorXd residuals_;
  ArrayXXd lags_;
  ArrayXXd likeness_;
  /// The covariances of the shared part, were the points the same.
  ArrayXXd shared_;
  ArrayXXd own_;
  Eigen::LLT<MatrixXd> cholesky_;
  /// The mean at a point is its covariances with the samples times these, plus the usual line.
  VectorXd pulls_;
};

CurveModel::CurveModel(const Axes& axes, const std::vector<ModelledCurve>& curves,
                       std::vector<double>& settings, bool learns)
    : posterior_(std::make_unique<Posterior>(axes, curves)) {
  constexpr int steps_from_scratch = 12;
  VectorXd learnt = usual_settings(axes.size());
  int steps = steps_from_scratch;
  if (std::ssize(settings) == learnt.size()) {
    learnt = Eigen::Map<VectorXd>(settings.data(), learnt.size());
    steps = learns ? 1 : 0;
  }
  posterior_->take(learnt);
  for (int step = 0; step < steps; ++step) {
    learnt = posterior_->better_settings();
    posterior_->take(learnt);
  }
  settings.assign(learnt.begin(), learnt.end());
}

CurveModel::~CurveModel() = default;

std::vector<Belief> CurveModel::ends_of(const std::vector<std::size_t>& curves) const {
  if (curves.empty()) {
    return {};  // Eigen would bind a reference to null.
  }
  ArrayXXd places(std::ssize(curves), posterior_->places().cols());
  for (Index row = 0; row < places.rows(); ++row) {
    places.row(row) = posterior_->places().row(static_cast<Index>(curves[row]));
  }
  return posterior_->ends_at(places, curves);
}

std::vector<Belief> CurveModel::ends_at(const std::vector<Coordinates>& points) const {
  return posterior_->ends_at(places_of(posterior_->axes(), points), {});
}

std::vector<double> CurveModel::count_near(const std::vector<Coordinates>& points,
                                           const std::vector<Coordinates>& others) const {
  if (others.empty()) {
    return std::vector<double>(points.size());
  }
  const Axes& axes = posterior_->axes();
  const ArrayXd counts =
      (-2 * posterior_->squares_between(places_of(axes, points), places_of(axes, others)))
          .exp()
          .rowwise()
          .sum();
  return {counts.begin(), counts.end()};
}

}  // namespace sweepq

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "spec/space.h"
#include "spec/value.h"

namespace sweepq {

/// In place of a coordinate, such as that of a parameter whose case is not chosen.
inline constexpr double nowhere = -1;

/// The standard normal value that has this share below it, up to about four deviations.
double normal_quantile(double share);

/// One parameter, or the rows, as a model sees it: each value has a coordinate from 0 to 1.
///
/// A log scale is laid out by its logarithm, and a normal one from four deviations below its mean
/// to four above, and a beta one by the share of its draws that lie below. Listed values are
/// levels, each in the middle of an equal stretch.
class Axis {
 public:
  /// The parameter is no expression.
  explicit Axis(const Parameter& parameter);
  explicit Axis(const Table& rows);

  /// Whether near coordinates mean similar values. They do for a list of numbers.
  bool is_ordered() const { return is_ordered_; }
  bool is_continuous() const { return distribution_ != nullptr && !distribution_->q; }
  /// Choices and cases are.
  bool is_listed() const { return !values_.empty(); }
  /// 0 for a distribution.
  std::uint64_t levels() const { return levels_; }
  double middle_of(std::uint64_t level) const;

  /// The value's place in its list, range, cases or rows.
  std::uint64_t index_at(double coordinate) const;

  /// Not for rows.
  Value value_at(double coordinate) const;
  /// `nowhere` if the parameter cannot take this value. Not for rows.
  double coordinate_of(const Value& value) const;

  /// The coordinate of the nearest value.
  double snap(double coordinate) const;
  /// From this value to the next, roughly. 0 if the axis is continuous.
  double spacing_at(double coordinate) const;

  /// The coordinate below which a random search draws this share of its values.
  double quantile(double share) const;
  /// How much likelier a random search draws here than it would if it drew evenly.
  double density_at(double coordinate) const;
  double log_density_slope_at(double coordinate) const;

 private:
  void list_choices(const Choices& choices);
  void list_cases(const Cases& cases);
  void lay_out(const Distribution& distribution);

  std::uint64_t level_at(double coordinate) const;
  double coordinate_in_range(double number) const;
  double coordinate_in_distribution(double number) const;
  double number_at(double coordinate) const;
  double place_of(double number) const;

  bool is_ordered_ = true;
  std::uint64_t levels_ = 0;

  // Choices and cases, by level. They are sorted, so that their order in the spec plays no part.
  std::vector<Value> values_;
  std::vector<std::size_t> indices_;
  /// Up to 1. Empty if all are as likely.
  std::vector<double> summed_weights_;

  const Range* range_ = nullptr;
  const Distribution* distribution_ = nullptr;
  bool is_logarithmic_ = false;
  bool is_normal_ = false;
  bool is_beta_ = false;
  /// The number, or its logarithm, at coordinate 0, and how much more it is at 1.
  double origin_ = 0;
  double span_ = 1;
  /// With `q`: it, and its first and last multiples that may be drawn.
  double q_ = 0;
  double least_ = 0;
  double most_ = 0;
};

}  // namespace sweepq

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "search/axis.h"
#include "search/point_builder.h"
#include "spec/space.h"

namespace sweepq {

/// One for each axis.
using Coordinates = std::vector<double>;

/// On the straight line between two points, which agree on the unordered axes.
Coordinates part_way(Coordinates from, const Coordinates& to, double share);

/// Translates between a space's points and their coordinates.
///
/// The rows come first. Parameters follow by name, and after each those of its cases.
class Axes {
 public:
  explicit Axes(const Space& space);

  std::size_t size() const { return axes_.size(); }
  const Axis& operator[](std::size_t axis) const { return axes_[axis]; }
  /// Several cases may have a parameter of the same name.
  std::vector<std::size_t> named(std::string_view name) const;

  /// That of the parameter which has this name at that point, unless it has none.
  std::optional<std::size_t> axis_of(std::string_view name, const Coordinates& coordinates) const;

  /// Moves each coordinate to the nearest value. Those of cases that are not chosen become
  /// `nowhere`, and missing ones that are needed are drawn at random.
  void settle(Coordinates& coordinates, Random& random) const;
  /// As a random search would draw.
  Coordinates draw(Random& random) const;

  /// Writes the point, or returns false if it is excluded. On a continuous axis, a value of `exact`
  /// stands in for the coordinate's, which would be rounded.
  bool build(const Coordinates& coordinates, PointBuilder& builder, Params& point,
             const Params& exact = {}) const;

  /// Nothing if the point does not lie in the space.
  std::optional<Coordinates> locate(const Params& point, PointBuilder& builder) const;

 private:
  /// An axis or an expression, and when it applies.
  struct Entry {
    const Parameter* parameter = nullptr;
    /// Nothing for an expression.
    std::optional<std::size_t> axis;
    /// The axis of the cases that it stands in, and the coordinate of its case.
    std::optional<std::size_t> parent;
    double parent_coordinate = 0;

    bool applies(const Coordinates& coordinates) const {
      return !parent || coordinates[*parent] == parent_coordinate;
    }
  };

  void add_group(const Group& group, std::optional<std::size_t> parent, double parent_coordinate);
  const Value* value_in(const Params& point, const Parameter& parameter) const;
  template <class ValueOf>
  bool assemble(const Coordinates& coordinates, ValueOf value_of, PointBuilder& builder,
                Params& point) const;
  bool is_built_at(const Coordinates& coordinates, const Params& point,
                   PointBuilder& builder) const;
  bool find_row(Coordinates& coordinates, const Params& point, PointBuilder& builder) const;

  const Space& space_;
  std::vector<Axis> axes_;
  std::vector<Entry> entries_;
  /// Whether a point is its axes' values and no more, and none is excluded.
  bool is_plain_;
};

}  // namespace sweepq

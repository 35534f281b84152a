#include "search/start_sampler.h"

#include <utility>

#include <fmt/format.h>

#include "base/random.h"
#include "base/text.h"
#include "search/filters.h"
#include "spec/fields.h"
#include "spec/identity.h"

namespace sweepq {
namespace {

/// Unlike `Axis::coordinate_of`, it finds `1e-3` in a list that has `0.001`.
double coordinate_like(const Axis& axis, const Value& value) {
  if (const double exact = axis.coordinate_of(value); exact != nowhere || !axis.is_listed()) {
    return exact;
  }
  for (std::uint64_t level = 0; level < axis.levels(); ++level) {
    if (matches(axis.value_at(axis.middle_of(level)), to_string(value))) {
      return axis.middle_of(level);
    }
  }
  return nowhere;
}

double usual_coordinate(const Axis& axis) {
  if (axis.is_ordered()) {
    return axis.quantile(0.5);
  }
  std::uint64_t level = 0;
  while (axis.index_at(axis.middle_of(level)) != 0) {
    ++level;
  }
  return axis.middle_of(level);
}

/// A point as the user has written it.
struct Wish {
  Params values;
  std::vector<Filter> filters;
  /// `nowhere` on the axes that it says nothing of.
  Coordinates coordinates;
  /// A value that none of the axes of its name has. A constant or a row may yet have it.
  const Node* stray = nullptr;

  Wish(const Node& point, const Axes& axes) : coordinates(axes.size(), nowhere) {
    for (const Node& member : point.children) {
      const Value value = value_of(member);
      values.push_back({member.key, value});
      filters.push_back({member.key, {to_string(value)}});
      bool is_on_an_axis = false;
      const std::vector<std::size_t> named = axes.named(member.key);
      for (const std::size_t axis : named) {
        coordinates[axis] = coordinate_like(axes[axis], value);
        is_on_an_axis = is_on_an_axis || coordinates[axis] != nowhere;
      }
      stray = named.empty() || is_on_an_axis ? stray : &member;
    }
  }
};

Error why_outside(const Node& point, const Wish& wish) {
  if (wish.stray != nullptr) {
    return {wish.stray->where,
            fmt::format("the parameter {} cannot be {}", in_quotes(wish.stray->key),
                        in_quotes(to_string(value_of(*wish.stray)))),
            "change this point of `start`, or widen the parameter"};
  }
  return {point.where, "no point of the space has these values of `start` together",
          "check them against `exclude`, the cases, the rows and the fixed or computed values"};
}

}  // namespace

StartSampler::StartSampler(const Space& space, const Search& search, PointBuilder& builder,
                           std::unique_ptr<Sampler> rest)
    : space_(space), search_(search), builder_(builder), axes_(space), rest_(std::move(rest)) {}

bool StartSampler::next(Params& point) {
  while (given_ < search_.start.size()) {
    point = complete(search_.start[given_++]);
    if (seen_.insert(hash_params(point)).second) {
      return true;
    }
  }
  while (rest_ && rest_->next(point)) {
    if (!seen_.contains(hash_params(point))) {
      return true;
    }
  }
  return false;
}

Params StartSampler::complete(const Node& wanted) {
  constexpr std::size_t most_draws = 2000;
  const Wish wish(wanted, axes_);
  const std::size_t rows = space_.rows ? space_.rows->size() : 1;
  Random random(search_.seed);
  Params point;
  const auto fits = [&](Coordinates& coordinates) {
    axes_.settle(coordinates, random);
    return axes_.build(coordinates, builder_, point, wish.values) && passes(point, wish.filters);
  };
  // Draws the rest until the point fits, and then gives each its usual value if that fits too.
  for (std::size_t attempt = 0; attempt < (4 * rows) + most_draws; ++attempt) {
    Coordinates found = wish.coordinates;
    if (space_.rows) {
      found[0] = axes_[0].middle_of(attempt % rows);
    }
    if (!fits(found)) {
      continue;
    }
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      Coordinates plainer = found;
      plainer[axis] = usual_coordinate(axes_[axis]);
      if (wish.coordinates[axis] == nowhere && fits(plainer)) {
        found = std::move(plainer);
      }
    }
    axes_.build(found, builder_, point, wish.values);
    return point;
  }
  throw why_outside(wanted, wish);
}

}  // namespace sweepq

#include "search/axes.h"

#include <algorithm>

namespace sweepq {
namespace {

bool fits_cells(const Table& rows, std::size_t row, const std::vector<const Value*>& values) {
  Table::Cursor cells = rows.cells(row);
  return std::ranges::all_of(values, [&cells](const Value* value) {
    const std::string_view cell = cells.take();
    return cell.empty() || (value != nullptr && value->text == cell);
  });
}

}  // namespace

Coordinates part_way(Coordinates from, const Coordinates& to, double share) {
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    from[axis] += share * (to[axis] - from[axis]);
  }
  return from;
}

Axes::Axes(const Space& space) : space_(space), is_plain_(!space.rows && space.exclude.empty()) {
  if (space.rows) {
    axes_.emplace_back(*space.rows);
  }
  add_group(space.params, std::nullopt, 0);
}

void Axes::add_group(const Group& group, std::optional<std::size_t> parent,
                     double parent_coordinate) {
  is_plain_ = is_plain_ && group.constants.empty();
  std::vector<const Parameter*> by_name;
  by_name.reserve(group.parameters.size());
  for (const Parameter& parameter : group.parameters) {
    by_name.push_back(&parameter);
  }
  std::ranges::sort(by_name, {}, [this](const Parameter* one) { return space_.names[one->slot]; });
  for (const Parameter* parameter : by_name) {
    if (std::holds_alternative<Expression>(parameter->domain)) {
      entries_.push_back({parameter, std::nullopt, parent, parent_coordinate});
      is_plain_ = false;
      continue;
    }
    const std::size_t axis = axes_.size();
    entries_.push_back({parameter, axis, parent, parent_coordinate});
    axes_.emplace_back(*parameter);
    if (const auto* cases = std::get_if<Cases>(&parameter->domain)) {
      for (std::size_t level = 0; level < cases->size(); ++level) {
        const double coordinate = axes_[axis].middle_of(level);
        add_group((*cases)[axes_[axis].index_at(coordinate)].group, axis, coordinate);
      }
    }
  }
}

std::optional<std::size_t> Axes::axis_of(std::string_view name,
                                         const Coordinates& coordinates) const {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return space_.names[entry.parameter->slot] == name && entry.applies(coordinates);
  });
  return found == entries_.end() ? std::nullopt : found->axis;
}

std::vector<std::size_t> Axes::named(std::string_view name) const {
  std::vector<std::size_t> found;
  for (const Entry& entry : entries_) {
    if (entry.axis && space_.names[entry.parameter->slot] == name) {
      found.push_back(*entry.axis);
    }
  }
  return found;
}

void Axes::settle(Coordinates& coordinates, Random& random) const {
  const auto settle_axis = [&](std::size_t axis) {
    double& coordinate = coordinates[axis];
    coordinate = coordinate == nowhere ? axes_[axis].quantile(random.uniform())
                                       : axes_[axis].snap(coordinate);
  };
  if (space_.rows) {
    settle_axis(0);
  }
  for (const Entry& entry : entries_) {
    if (entry.axis && entry.applies(coordinates)) {
      settle_axis(*entry.axis);
    } else if (entry.axis) {
      coordinates[*entry.axis] = nowhere;
    }
  }
}

Coordinates Axes::draw(Random& random) const {
  Coordinates coordinates(size(), nowhere);
  settle(coordinates, random);
  return coordinates;
}

template <class ValueOf>
bool Axes::assemble(const Coordinates& coordinates, ValueOf value_of, PointBuilder& builder,
                    Params& point) const {
  builder.start(space_.rows ? axes_[0].index_at(coordinates[0]) : 0);
  for (const Entry& entry : entries_) {
    if (!entry.applies(coordinates)) {
      continue;
    }
    const Parameter& parameter = *entry.parameter;
    if (!entry.axis) {
      builder.set_formula(parameter, std::get<Expression>(parameter.domain));
    } else if (const auto* cases = std::get_if<Cases>(&parameter.domain)) {
      builder.enter_case(parameter,
                         (*cases)[axes_[*entry.axis].index_at(coordinates[*entry.axis])]);
    } else {
      builder.set(parameter, value_of(entry));
    }
  }
  return builder.finish(point);
}

bool Axes::build(const Coordinates& coordinates, PointBuilder& builder, Params& point,
                 const Params& exact) const {
  const auto value_of = [&](const Entry& entry) {
    const Axis& axis = axes_[*entry.axis];
    const Value* given = axis.is_continuous() ? value_in(exact, *entry.parameter) : nullptr;
    return given != nullptr && axis.coordinate_of(*given) != nowhere
               ? *given
               : axis.value_at(coordinates[*entry.axis]);
  };
  return assemble(coordinates, value_of, builder, point);
}

std::optional<Coordinates> Axes::locate(const Params& point, PointBuilder& builder) const {
  Coordinates coordinates(size(), nowhere);
  std::size_t located = 0;
  for (const Entry& entry : entries_) {
    if (!entry.axis || !entry.applies(coordinates)) {
      continue;
    }
    const Value* value = value_in(point, *entry.parameter);
    const double coordinate = value == nullptr ? nowhere : axes_[*entry.axis].coordinate_of(*value);
    if (coordinate == nowhere) {
      return std::nullopt;
    }
    coordinates[*entry.axis] = coordinate;
    ++located;
  }
  bool is_inside = located == point.size();
  if (!is_plain_) {
    is_inside = space_.rows ? find_row(coordinates, point, builder)
                            : is_built_at(coordinates, point, builder);
  }
  return is_inside ? std::optional(std::move(coordinates)) : std::nullopt;
}

const Value* Axes::value_in(const Params& point, const Parameter& parameter) const {
  const std::string& name = space_.names[parameter.slot];
  if (parameter.slot < point.size() && point[parameter.slot].name == name) {
    return &point[parameter.slot].value;
  }
  return find_value(point, name);
}

/// Whether the constants, the row and the expressions are as the space has them now.
bool Axes::is_built_at(const Coordinates& coordinates, const Params& point,
                       PointBuilder& builder) const {
  const auto value_of = [&](const Entry& entry) -> const Value& {
    return *value_in(point, *entry.parameter);
  };
  Params built;
  try {
    return assemble(coordinates, value_of, builder, built) &&
           std::ranges::is_permutation(built, point);
  } catch (const Error&) {
    return false;  // An edited expression cannot compute with these values.
  }
}

bool Axes::find_row(Coordinates& coordinates, const Params& point, PointBuilder& builder) const {
  const Table& rows = *space_.rows;
  std::vector<const Value*> values;
  for (const std::string& column : rows.columns()) {
    values.push_back(find_value(point, column));
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (fits_cells(rows, row, values)) {
      coordinates[0] = axes_[0].middle_of(row);
      if (is_built_at(coordinates, point, builder)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace sweepq

#include "search/filters.h"

#include <algorithm>

#include "base/units.h"

namespace sweepq {

bool matches(const Value& value, const std::string& wanted) {
  const Value other = parse_value(wanted);
  if (value.kind == Value::Kind::boolean && other.kind == Value::Kind::boolean) {
    return is_true(value) == is_true(other);
  }
  if (parse_integer(value.text) && parse_integer(wanted)) {
    return parse_integer(value.text) == parse_integer(wanted);
  }
  return to_string(value) == wanted || (to_number(value) && to_number(value) == to_number(other));
}

bool passes(const Params& params, const std::vector<Filter>& filters) {
  return std::ranges::all_of(filters, [&params](const Filter& filter) {
    const Value* value = find_value(params, filter.name);
    return value != nullptr && std::ranges::any_of(filter.values, [value](const std::string& one) {
             return matches(*value, one);
           });
  });
}

std::vector<Filter> filters_of_points(const Space& space) {
  std::vector<Filter> filters = space.only;
  if (!space.seeds.empty()) {
    std::erase_if(filters, [](const Filter& filter) { return filter.name == "seed"; });
  }
  return filters;
}

}  // namespace sweepq

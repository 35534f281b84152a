#include "search/grid.h"

#include <algorithm>
#include <iterator>

namespace sweepq {
namespace {

void fill_group(const Group& group, std::uint64_t index, PointBuilder& builder);

struct Filler {
  const Parameter& parameter;
  std::uint64_t index;
  PointBuilder& builder;

  void operator()(const Choices& choices) const { builder.set(parameter, choices.values[index]); }
  void operator()(const Range& range) const { builder.set_text(parameter, range.at(index)); }
  void operator()(const Expression& formula) const { builder.set_formula(parameter, formula); }
  void operator()(const Distribution& distribution) const {
    (*this)(distribution.multiples.value());
  }
  void operator()(const Cases& cases) const {
    const Case& chosen = *std::prev(std::ranges::upper_bound(cases, index, {}, &Case::first_index));
    builder.enter_case(parameter, chosen);
    fill_group(chosen.group, index - chosen.first_index, builder);
  }
};

/// Reads `index` as a number with one digit for each parameter.
void fill_group(const Group& group, std::uint64_t index, PointBuilder& builder) {
  for (std::size_t i = group.parameters.size(); i-- > 0;) {
    const Parameter& parameter = group.parameters[i];
    std::visit(Filler{parameter, index % parameter.size, builder}, parameter.domain);
    index /= parameter.size;
  }
}

}  // namespace

bool grid_point(const Space& space, std::uint64_t index, PointBuilder& builder, Params& point) {
  builder.start(index / space.params.size);
  fill_group(space.params, index % space.params.size, builder);
  return builder.finish(point);
}

bool GridSampler::next(Params& point) {
  while (index_ < space_.size()) {
    if (grid_point(space_, index_++, builder_, point)) {
      return true;
    }
  }
  return false;
}

}  // namespace sweepq

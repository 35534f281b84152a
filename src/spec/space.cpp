#include "spec/space.h"

#include <algorithm>

namespace sweepq {
namespace {

void collect(const Group& group, std::vector<const Parameter*>& parameters) {
  for (const Parameter& parameter : group.parameters) {
    parameters.push_back(&parameter);
    if (const auto* cases = std::get_if<Cases>(&parameter.domain)) {
      for (const Case& one : *cases) {
        collect(one.group, parameters);
      }
    }
  }
}

}  // namespace

std::uint64_t product_of_sizes(std::uint64_t a, std::uint64_t b) {
  return b != 0 && a > countless / b ? countless : a * b;
}

std::uint64_t sum_of_sizes(std::uint64_t a, std::uint64_t b) {
  return a > countless - b ? countless : a + b;
}

std::uint64_t Space::size() const {
  return product_of_sizes(rows ? rows->size() : 1, params.size);
}

std::optional<std::size_t> Space::slot_of(std::string_view name) const {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    return std::nullopt;
  }
  return static_cast<std::size_t>(found - names.begin());
}

std::vector<const Parameter*> all_parameters(const Group& group) {
  std::vector<const Parameter*> parameters;
  collect(group, parameters);
  return parameters;
}

}  // namespace sweepq

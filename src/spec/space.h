#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "base/enum_names.h"
#include "base/error.h"
#include "spec/decimal.h"
#include "spec/distribution.h"
#include "spec/document.h"
#include "spec/expression.h"
#include "spec/table.h"
#include "spec/value.h"

namespace sweepq {

/// The size of a space that is continuous, or too large to count.
inline constexpr std::uint64_t countless = std::numeric_limits<std::uint64_t>::max();

std::uint64_t product_of_sizes(std::uint64_t a, std::uint64_t b);
std::uint64_t sum_of_sizes(std::uint64_t a, std::uint64_t b);

struct Choices {
  std::vector<Value> values;
  /// One for each value, or none if all are as likely.
  std::vector<double> weights;
};

struct Case;
using Cases = std::vector<Case>;

struct Parameter {
  /// Its place in `Space::names`.
  std::size_t slot = 0;
  SourcePosition where;
  std::variant<Choices, Range, Distribution, Cases, Expression> domain;
  /// How many ways there are to fill it in, with all that its cases hold.
  std::uint64_t size = 1;
};

struct Constant {
  std::size_t slot = 0;
  Value value;
};

/// Parameters that are crossed with each other. A row or a case may override the constants.
struct Group {
  std::vector<Constant> constants;
  std::vector<Parameter> parameters;
  std::uint64_t size = 1;
};

struct Case {
  std::string label;
  Group group;
  /// The summed sizes of the cases before it.
  std::uint64_t first_index = 0;
};

/// One `--only name=a,b`.
struct Filter {
  std::string name;
  std::vector<std::string> values;
};

/// The points that a step may try.
struct Space {
  /// Every parameter's name, in the order in which trials list them. The columns come first.
  std::vector<std::string> names;
  std::shared_ptr<const Table> rows;
  Group params;
  std::vector<Expression> exclude;
  /// Each point is tried with each of these. Empty unless `seeds` is set.
  std::vector<Value> seeds;
  std::vector<Filter> only;
  SourcePosition where;

  /// The number of points before `exclude`.
  std::uint64_t size() const;
  std::optional<std::size_t> slot_of(std::string_view name) const;
};

/// The group's parameters and, after each, those of its cases.
std::vector<const Parameter*> all_parameters(const Group& group);

/// What all the trials of a search may spend together. It has one of the two at least.
struct Budget {
  std::optional<double> steps;
  std::optional<double> gpu_hours;
};

/// How points are picked from the space.
struct Search {
  enum class Method : std::uint8_t { grid, random, sobol, tpe, bayes, automatic, pbt };

  Method method = Method::grid;
  /// The most points to try. Any method but `grid` has it or a budget, or if it is adaptive, a time
  /// limit.
  std::optional<std::uint64_t> trials;
  std::uint64_t seed = 0;
  std::optional<Duration> time_limit;
  std::optional<Budget> budget;
  /// A value of the objective that ends the search.
  std::optional<double> target;
  /// For `pbt`: the steps between two comparisons, and the parameters that it may change.
  std::optional<double> interval;
  std::vector<std::string> perturb;
  /// Points to try first. Each maps some of the space's names to values.
  std::vector<Node> start;
  /// Conditions on metrics. A point that does not meet them all is never the best.
  std::vector<Expression> require;
  SourcePosition where;

  /// Whether it picks points for as long as its time limit or its budget lasts.
  bool is_open_ended() const { return method != Method::grid && !trials; }
  /// Whether points are picked from the results so far, and so cannot be listed beforehand.
  bool is_adaptive() const {
    return method == Method::tpe || method == Method::bayes || method == Method::automatic ||
           method == Method::pbt;
  }
};

inline constexpr auto search_method_names =
    name_values<Search::Method>("grid", "random", "sobol", "tpe", "bayes", "auto", "pbt");

}  // namespace sweepq

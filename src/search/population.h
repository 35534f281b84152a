#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "spec/experiment.h"
#include "spec/value.h"

// Population-based training (Jaderberg et al., 2017), in which all trials are compared at the same
// steps.

namespace sweepq {

/// The steps from one comparison to the next, for trainings of that length.
double comparison_interval(const Search& search, double length);

/// The first step after `step` at which trials are compared. Nothing if they then run to their end.
std::optional<double> next_comparison(const Search& search, double step, double length);

/// Whether a trial that has come so far has enough training left for new values to matter.
bool is_worth_comparing(const Search& search, double step, double length);

/// A trial at a comparison.
struct Individual {
  Params point;
  /// Lower is better. One that is not finite is the worst.
  double loss = 0;
  /// It has saved work that another could go on from.
  bool may_be_parent = true;
};

/// The numbers are places among the population.
struct Offspring {
  std::size_t parent = 0;
  Params point;
  /// Nothing if it fills a vacancy.
  std::optional<std::size_t> replaced;
};

/// Replaces the worst quarter, and fills the vacancies, with changed copies of the best quarter.
/// No trial gives way to one that is only as good. The answer depends on the arguments alone.
std::vector<Offspring> breed(const Step& step, std::span<const Individual> population,
                             std::size_t vacancies);

}  // namespace sweepq

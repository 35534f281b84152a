#pragma once

#include <optional>
#include <vector>

#include "base/random.h"

namespace sweepq::policy {

using Row = std::vector<double>;
using PartialRow = std::vector<std::optional<double>>;

/// Fills the gaps in rows of equal length, by matrix factorisation around the mean of what is
/// known.
std::vector<Row> complete_matrix(std::vector<PartialRow> rows);

/// Probabilistic matrix factorisation, by alternating least squares. Gives the columns' factors.
std::vector<Row> factor_columns(const std::vector<PartialRow>& rows, Random& draws);

/// Ridge regression: the factors that best give each known value from its own given factors.
Row fit_factors(const std::vector<Row>& given, const PartialRow& values);

double dot(const Row& one, const Row& other);

}  // namespace sweepq::policy

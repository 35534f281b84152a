#include "policy/matrix_completion.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "policy/linear_system.h"

namespace sweepq::policy {
namespace {

constexpr std::size_t rank = 10;
constexpr double regularisation = 0.01;
constexpr int factoring_rounds = 20;

}  // namespace

double dot(const Row& one, const Row& other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0);
}

Row fit_factors(const std::vector<Row>& given, const PartialRow& values) {
  LinearSystem system(rank);
  Row factors(rank);
  for (std::size_t i = 0; i < rank; ++i) {
    system.at(i, i) = regularisation;
    for (std::size_t entry = 0; entry < values.size(); ++entry) {
      if (values[entry]) {
        factors[i] += given[entry][i] * *values[entry];
        for (std::size_t j = 0; j < rank; ++j) {
          system.at(i, j) += given[entry][i] * given[entry][j];
        }
      }
    }
  }
  if (system.factor()) {
    system.solve(factors);
  }
  return factors;
}

std::vector<Row> factor_columns(const std::vector<PartialRow>& rows, Random& draws) {
  std::vector<Row> of_columns(rows.front().size(), Row(rank));
  for (Row& factors : of_columns) {
    std::ranges::generate(factors, [&draws] { return draws.uniform(); });
  }
  std::vector<Row> of_rows(rows.size());
  for (int round = 0; round < factoring_rounds; ++round) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      of_rows[row] = fit_factors(of_columns, rows[row]);
    }
    for (std::size_t column = 0; column < of_columns.size(); ++column) {
      PartialRow values;
      values.reserve(rows.size());
      for (const PartialRow& row : rows) {
        values.emplace_back(row[column]);
      }
      of_columns[column] = fit_factors(of_rows, values);
    }
  }
  return of_columns;
}

std::vector<Row> complete_matrix(std::vector<PartialRow> rows) {
  if (rows.empty()) {
    return {};
  }
  double sum = 0;
  double count = 0;
  for (const std::optional<double>& entry : std::views::join(rows)) {
    sum += entry.value_or(0);
    count += entry ? 1 : 0;
  }
  const double mean = count > 0 ? sum / count : 0;
  for (std::optional<double>& entry : std::views::join(rows)) {
    entry = entry ? std::optional(*entry - mean) : std::nullopt;
  }
  Random draws(0);
  const std::vector<Row> of_columns = factor_columns(rows, draws);
  std::vector<Row> whole;
  for (const PartialRow& row : rows) {
    const Row factors = fit_factors(of_columns, row);
    Row& filled = whole.emplace_back();
    for (std::size_t column = 0; column < row.size(); ++column) {
      filled.push_back(mean + row[column].value_or(dot(factors, of_columns[column])));
    }
  }
  return whole;
}

}  // namespace sweepq::policy

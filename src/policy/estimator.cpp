#include "policy/estimator.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <ranges>
#include <tuple>

#include "base/error.h"
#include "base/random.h"
#include "policy/linear_system.h"

namespace sweepq::policy {
namespace {

constexpr std::size_t rank = 10;
constexpr double regularisation = 0.01;
constexpr int factoring_rounds = 20;

using Row = std::vector<double>;

double dot(const Row& one, const Row& other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0);
}

/// Ridge regression: the factors that best give each known value from its own given factors.
Row fit(const std::vector<Row>& given, const PartialRow& values) {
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

/// Probabilistic matrix factorisation, by alternating least squares. Gives the columns' factors.
std::vector<Row> factor_columns(const std::vector<PartialRow>& rows, Random& draws) {
  std::vector<Row> of_columns(rows.front().size(), Row(rank));
  for (Row& factors : of_columns) {
    std::ranges::generate(factors, [&draws] { return draws.uniform(); });
  }
  std::vector<Row> of_rows(rows.size());
  for (int round = 0; round < factoring_rounds; ++round) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      of_rows[row] = fit(of_columns, rows[row]);
    }
    for (std::size_t column = 0; column < of_columns.size(); ++column) {
      PartialRow values;
      values.reserve(rows.size());
      for (const PartialRow& row : rows) {
        values.emplace_back(row[column]);
      }
      of_columns[column] = fit(of_rows, values);
    }
  }
  return of_columns;
}

/// Shared rate / solo rate.
double slowdown(const Speeds& speeds, Profile own, Profile partner, std::size_t type) {
  const std::span<const double> shared = speeds.shared(own, partner);
  const double alone = speeds.alone(own)[type];
  return shared.empty() || alone == 0 ? 0 : shared[type] / alone;
}

/// What is believed of a profile in the estimated problem.
struct Belief {
  Profile truth = 0;
  /// Nothing for a job of several GPUs.
  std::optional<Profile> reference;
};

Row believed_rates(const Speeds& truth, const Belief& own, const Belief& partner) {
  Row rates(truth.gpu_types());
  for (std::size_t type = 0; type < rates.size(); ++type) {
    rates[type] =
        truth.alone(own.truth)[type] * slowdown(truth, own.reference.value_or(own.truth),
                                                partner.reference.value_or(partner.truth), type);
  }
  return rates;
}

void believe_pairs(const Speeds& truth, const std::vector<Belief>& beliefs, Speeds& believed) {
  for (Profile one = 0; one < beliefs.size(); ++one) {
    for (Profile other = one; other < beliefs.size(); ++other) {
      if (beliefs[one].reference.has_value() == beliefs[other].reference.has_value()) {
        believed.set_shared(one, other, believed_rates(truth, beliefs[one], beliefs[other]),
                            believed_rates(truth, beliefs[other], beliefs[one]));
      }
    }
  }
}

void correct_pair(const Speeds& truth, const std::vector<Belief>& beliefs, Profile one,
                  Profile other, std::size_t type, Speeds& believed) {
  const auto corrected = [&](Profile own, Profile partner) {
    const std::span<const double> guess = believed.shared(own, partner);
    const std::span<const double> real = truth.shared(beliefs[own].truth, beliefs[partner].truth);
    Row rates(guess.begin(), guess.end());
    rates.resize(truth.gpu_types());
    rates[type] = real.empty() ? 0 : real[type];
    return rates;
  };
  believed.set_shared(one, other, corrected(one, other), corrected(other, one));
}

}  // namespace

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
    const Row factors = fit(of_columns, row);
    Row& filled = whole.emplace_back();
    for (std::size_t column = 0; column < row.size(); ++column) {
      filled.push_back(mean + row[column].value_or(dot(factors, of_columns[column])));
    }
  }
  return whole;
}

ThroughputEstimator::ThroughputEstimator(Speeds truth, std::vector<Profile> candidates,
                                         EstimatorOptions options)
    : truth_(std::move(truth)), options_(options), references_(std::move(candidates)) {
  invariant(!references_.empty() && options.reference_models > 0, "there is a reference");
  Random draws(options.seed);
  while (references_.size() > options.reference_models) {
    const auto dropped = static_cast<std::ptrdiff_t>(draws.below(references_.size()));
    references_.erase(references_.begin() + dropped);
  }
  std::vector<PartialRow> known;
  for (const Profile reference : references_) {
    const Row& row = reference_rows_.emplace_back(slowdowns(reference));
    known.emplace_back(row.begin(), row.end());
  }
  column_factors_ = factor_columns(known, draws);
}

std::vector<double> ThroughputEstimator::slowdowns(Profile profile) const {
  Row row;
  for (std::size_t type = 0; type < truth_.gpu_types(); ++type) {
    for (const Profile reference : references_) {
      row.push_back(slowdown(truth_, profile, reference, type));
    }
  }
  return row;
}

Profile ThroughputEstimator::match(const Job& job) {
  const auto [known, is_new] = matches_.try_emplace(job.id);
  if (is_new) {
    known->second = find_match(job);
  }
  return known->second;
}

Profile ThroughputEstimator::find_match(const Job& job) const {
  Random draws(Random(options_.seed).next() ^ Random(~job.id).next());
  std::vector<std::optional<double>> measured;
  for (const double entry : slowdowns(job.profile)) {
    const bool is_measured = draws.uniform() < options_.profiling_fraction;
    measured.push_back(is_measured ? std::optional(entry) : std::nullopt);
  }
  const Row factors = fit(column_factors_, measured);
  Row row;
  for (std::size_t column = 0; column < measured.size(); ++column) {
    row.push_back(
        measured[column].value_or(std::clamp(dot(factors, column_factors_[column]), 0.0, 1.0)));
  }

  // A row of zeros is like no reference, and keeps this random one.
  Profile best = references_[draws.below(references_.size())];
  double best_likeness = 0;
  for (std::size_t index = 0; index < references_.size(); ++index) {
    const Row& reference = reference_rows_[index];
    const double overlap = dot(row, reference);
    const double likeness = overlap > 0 ? overlap / std::sqrt(dot(reference, reference)) : 0;
    if (likeness > best_likeness) {
      best = references_[index];
      best_likeness = likeness;
    }
  }
  return best;
}

Problem ThroughputEstimator::estimate(const Problem& actual,
                                      std::span<const MeasuredPair> measured) {
  Problem problem{.gpu_types = actual.gpu_types,
                  .speeds = Speeds(truth_.gpu_types()),
                  .jobs = actual.jobs,
                  .entities = actual.entities};
  std::unordered_map<std::uint64_t, std::size_t> index_of;
  for (std::size_t index = 0; index < actual.jobs.size(); ++index) {
    index_of[actual.jobs[index].id] = index;
  }
  std::vector<PairShare> present;
  // A measured job needs a profile of its own. The others share one where they can.
  std::vector<std::size_t> marks(actual.jobs.size(), SIZE_MAX);
  for (const MeasuredPair& pair : measured) {
    if (index_of.contains(pair.first) && index_of.contains(pair.second)) {
      present.push_back({index_of[pair.first], index_of[pair.second], pair.gpu_type});
      marks[present.back().first] = present.back().first;
      marks[present.back().second] = present.back().second;
    }
  }

  std::vector<Belief> beliefs;
  std::map<std::tuple<Profile, std::optional<Profile>, std::size_t>, Profile> profiles;
  for (std::size_t index = 0; index < actual.jobs.size(); ++index) {
    const Job& job = actual.jobs[index];
    const Belief belief{job.profile, job.scale == 1 ? std::optional(match(job)) : std::nullopt};
    const auto [known, is_new] =
        profiles.try_emplace({belief.truth, belief.reference, marks[index]});
    if (is_new) {
      known->second = problem.speeds.add(truth_.alone(job.profile));
      beliefs.push_back(belief);
    }
    problem.jobs[index].profile = known->second;
  }
  believe_pairs(truth_, beliefs, problem.speeds);
  for (const PairShare& pair : present) {
    correct_pair(truth_, beliefs, problem.jobs[pair.first].profile,
                 problem.jobs[pair.second].profile, pair.gpu_type, problem.speeds);
  }
  return problem;
}

}  // namespace sweepq::policy

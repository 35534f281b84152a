#include "runner/metric_choice.h"

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

namespace sweepq {
namespace {

/// A name that a program has recorded is meant as it stands, whatever else it may fit.
auto closeness_of(const Candidate& candidate, std::string_view name) {
  return std::pair(candidate.source != MetricSource::printed && candidate.name == name,
                   candidate.fit);
}

/// TensorBoard keeps only single precision.
auto strength_of(const Candidate& candidate, std::string_view name) {
  return std::tuple(candidate.source, closeness_of(candidate, name),
                    candidate.logger != "tensorboard", candidate.logger);
}

bool is_from_same_writer(const Candidate& one, const Candidate& other) {
  return one.source == other.source && one.logger == other.logger;
}

/// Whether `longer` has what `series` ends with, at the same place.
bool is_start_of(const Series& series, const Series& longer) {
  const std::size_t last = series.size() - 1;
  return longer.holds(last) && is_same_when_rounded(longer.at(last).value, series.back().value) &&
         is_same_when_rounded(longer.front().value, series.front().value);
}

void add_final_result(Series& series, const SeriesPoint& result) {
  if (is_same_when_rounded(series.back().value, result.value)) {
    series.back().value = result.value;
  } else {
    series.push_back({series.back().step, result.value});
  }
}

/// The two printed series that a name fits best, if the first is a validation or a test with only
/// one report so far, which may be the only one to come.
struct SingleTest {
  Candidate test;
  Candidate epochs;

  bool is_before_training() const {
    return test.last_line < epochs.first_line && epochs.series->size() > 1;
  }

  /// One that comes before the second epoch is more likely the first of many.
  bool is_final() const {
    const std::optional<double> start = epochs.series->front().step;
    const std::optional<double> end = test.series->back().step;
    return epochs.series->size() > 1 && test.last_line > epochs.first_line &&
           (!start || (end && end != start));
  }
};

std::optional<SingleTest> find_single_test(std::vector<Candidate> candidates) {
  std::erase_if(candidates,
                [](const Candidate& one) { return one.source != MetricSource::printed; });
  std::ranges::sort(candidates, std::greater(), &Candidate::fit);
  if (candidates.size() < 2 || (candidates.size() > 2 && candidates[1].fit == candidates[2].fit)) {
    return std::nullopt;
  }
  const auto is_evaluation = [](const Candidate& one) {
    return one.fit == Fit::evaluation || one.fit == Fit::respelled_evaluation;
  };
  if (!is_evaluation(candidates[0]) || is_evaluation(candidates[1]) ||
      candidates[0].series->size() != 1) {
    return std::nullopt;
  }
  return SingleTest{candidates[0], candidates[1]};
}

/// Unless it came before them, the test becomes the closing value of the epochs.
void close_with_test(const SingleTest& single, std::vector<Candidate>& candidates) {
  std::erase_if(candidates, [&](const Candidate& one) { return one.series == single.test.series; });
  if (single.is_before_training()) {
    return;
  }
  std::ranges::find(candidates, single.epochs.series, &Candidate::series)->closing =
      single.test.closing.value_or(single.test.series->back());
}

/// A script gives its result as a single `Best acc` after each epoch's `acc`, or as a single
/// `Final acc` after each epoch's `val acc`.
std::optional<double> result_after(const Candidate& main, std::span<const Candidate> candidates) {
  if (main.source != MetricSource::printed || main.closing) {
    return std::nullopt;
  }
  const auto result = std::ranges::find_if(candidates, [&](const Candidate& one) {
    const bool sums_up =
        is_very_name(main.fit) ? one.is_best : is_very_name(one.fit) && main.series->size() > 1;
    return sums_up && one.series->size() == 1 && one.last_line > main.last_line;
  });
  return result == candidates.end() ? std::nullopt : std::optional(result->series->back().value);
}

}  // namespace

void leave_out_final_test(std::vector<Candidate>& candidates) {
  if (const auto single = find_single_test(candidates);
      single && (is_very_name(single->epochs.fit) || single->is_final())) {
    close_with_test(*single, candidates);
  }
}

MetricChoice::MetricChoice(std::string_view name, std::vector<Candidate> candidates) {
  if (candidates.empty()) {
    return;
  }
  if (const auto single = find_single_test(candidates);
      single && is_very_name(single->epochs.fit) &&
      (single->is_final() || single->is_before_training())) {
    close_with_test(*single, candidates);
  }
  const std::vector<Candidate> all = candidates;
  // However strong its source, a loose fit yields to a closer one.
  const Fit least = std::min(std::ranges::max(candidates, {}, &Candidate::fit).fit, Fit::respelled);
  std::erase_if(candidates, [least](const Candidate& one) { return one.fit < least; });
  std::ranges::stable_sort(candidates, std::greater(),
                           [name](const Candidate& one) { return strength_of(one, name); });
  for (auto first = candidates.begin(); first != candidates.end();) {
    const auto end = std::find_if(first, candidates.end(), [&](const Candidate& one) {
      return strength_of(one, name) != strength_of(*first, name);
    });
    const bool is_writers_best = std::none_of(candidates.begin(), first, [&](const Candidate& one) {
      return is_from_same_writer(one, *first);
    });
    if (end - first > 1 && ranked_.empty()) {
      rivals_.assign(first, end);
      return;
    }
    if (end - first == 1 && is_writers_best) {
      ranked_.push_back(*first);
    }
    first = end;
  }
  main_ = 0;
  for (std::size_t next = 1; next < ranked_.size() && main()->series->size() == 1; ++next) {
    const Series& weaker = *ranked_[next].series;
    const bool only_lags =
        main()->source == MetricSource::logged && is_start_of(*main()->series, weaker);
    if (weaker.size() > 1 && !only_lags) {
      main_ = next;
    }
  }
  result_ = result_after(*main(), all);
}

Series MetricChoice::merged() const {
  if (!main_) {
    return {};
  }
  Series series = *main()->series;
  const std::vector<SeriesPoint> later = reports_after_logger(/*only_settled=*/false);
  // A script may print its last value once more, and a bar goes on showing it.
  if (!std::ranges::all_of(later, [&](const SeriesPoint& point) {
        return is_same_when_rounded(point.value, series.back().value);
      })) {
    std::ranges::for_each(later, [&](const SeriesPoint& point) { series.push_back(point); });
  }
  if (*main_ > 0) {
    add_final_result(series, ranked_.front().series->back());
  } else if (main()->closing) {
    add_final_result(series, *main()->closing);
  } else if (result_) {
    const std::size_t size = series.size();
    add_final_result(series, {.value = *result_});
    series.ends_with_result = series.size() > size;
  }
  return series;
}

std::vector<SeriesPoint> MetricChoice::settled_from(std::size_t first, bool has_ended) const {
  const Series& series = *main()->series;
  std::vector<SeriesPoint> points;
  for (std::size_t index = std::max(first, series.first_held()); index < main()->settled_size();
       ++index) {
    points.push_back(series.at(index));
  }
  const std::vector<SeriesPoint> later = reports_after_logger(/*only_settled=*/true);
  // The logger is probably about to write the newest, with all of its digits.
  const std::size_t awaited = has_ended ? 0 : 1;
  for (std::size_t place = first - std::min(first, series.size()); place + awaited < later.size();
       ++place) {
    points.push_back(later[place]);
  }
  return points;
}

std::vector<SeriesPoint> MetricChoice::reports_after_logger(bool only_settled) const {
  const Series& series = *main()->series;
  std::vector<SeriesPoint> later;
  if (main()->source != MetricSource::logged) {
    return later;
  }
  for (const Candidate& other : std::span(ranked_).subspan(*main_ + 1)) {
    const std::size_t end = only_settled ? other.settled_size() : other.series->size();
    if (end <= series.size() + later.size() || !is_start_of(series, *other.series)) {
      continue;
    }
    // Keras, for one, prints epochs from 1 and logs them from 0.
    const std::optional<double> ours = series.back().step;
    const std::optional<double> theirs = other.series->at(series.size() - 1).step;
    const bool counts_alike = ours && theirs && series.counter == other.series->counter;
    for (std::size_t index = series.size() + later.size(); index < end; ++index) {
      const auto [step, value] = other.series->at(index);
      later.push_back(
          {counts_alike && step ? std::optional(*step + (*ours - *theirs)) : std::nullopt, value});
    }
  }
  return later;
}

bool MetricChoice::differs_from_printed() const {
  const Candidate& printed = ranked_.back();
  if (&printed == main() || printed.source != MetricSource::printed ||
      printed.settled_size() == 0) {
    return false;
  }
  const Series& ours = *main()->series;
  const Series& theirs = *printed.series;
  return !is_same_when_rounded(ours.front().value, theirs.front().value) ||
         (ours.counter == theirs.counter && ours.front().step != theirs.front().step);
}

}  // namespace sweepq

#include "search/scoreboard.h"

#include <algorithm>
#include <iterator>

#include "base/error.h"

namespace sweepq {
namespace {

constexpr double any_step = std::numeric_limits<double>::infinity();

}  // namespace

void Curve::extend(double step, Score score) {
  if (marks_.empty() || marks_.back().score != score) {
    marks_.push_back({step, score});
  }
  reached_ = step;
}

std::optional<Score> Curve::at(double step) const {
  if (step > reached_ || marks_.empty() || step < marks_.front().step) {
    return std::nullopt;
  }
  return std::prev(std::ranges::upper_bound(marks_, step, {}, &Mark::step))->score;
}

void Scoreboard::restart(std::uint64_t point, int seed) {
  Runs& runs = points_[point];
  revise(runs, 0, any_step, [&] { runs[seed] = {}; });
}

void Scoreboard::extend(std::uint64_t point, int seed, double step, Score score) {
  Runs& runs = points_[point];
  const auto found = runs.find(seed);
  const bool was_running = found != runs.end() && !found->second.is_finished;
  const auto change = [&] {
    runs[seed].curve.extend(step, score);
    runs[seed].is_finished = false;
  };
  if (was_running) {
    revise(runs, found->second.curve.reached(), step, change);
  } else {
    revise(runs, 0, any_step, change);
  }
}

void Scoreboard::finish(std::uint64_t point, int seed) {
  Runs& runs = points_[point];
  revise(runs, 0, ranks_finished_ ? 0 : any_step, [&] { runs[seed].is_finished = true; });
}

double Scoreboard::common_step(std::uint64_t point) const {
  double common = any_step;
  for (const auto& [seed, run] : points_.at(point)) {
    if (!run.is_finished) {
      common = std::min(common, run.curve.reached());
    }
  }
  return common == any_step ? 0 : common;
}

std::optional<Score> Scoreboard::score(std::uint64_t point, double step) const {
  return mean_of(points_.at(point), step);
}

std::span<const double> Scoreboard::ranking(double step) {
  if (const auto found = rankings_.find(step); found != rankings_.end()) {
    return found->second;
  }
  // Runs that each report at steps of their own would fill the memory with rankings.
  constexpr std::size_t most_ranked_values = 8'000'000;
  if (ranked_values_ > most_ranked_values) {
    rankings_.clear();
    ranked_values_ = 0;
  }
  std::vector<double>& values = rankings_[step];
  for (const auto& [point, runs] : points_) {
    if (const auto shown = shown_by(runs, step)) {
      values.push_back(*shown);
    }
  }
  std::ranges::sort(values);
  ranked_values_ += values.size();
  return values;
}

std::optional<Score> Scoreboard::mean_of(const Runs& runs, double step) {
  Score sum{0, 0};
  int count = 0;
  for (const auto& [seed, run] : runs) {
    if (const auto score = run.curve.at(step)) {
      sum.own += score->own;
      sum.shown += score->shown;
      ++count;
    }
  }
  return count == 0 ? std::nullopt : std::optional(Score{sum.own / count, sum.shown / count});
}

std::optional<double> Scoreboard::shown_by(const Runs& runs, double step) const {
  const auto is_finished = [](const auto& entry) { return entry.second.is_finished; };
  if (!ranks_finished_ && std::ranges::all_of(runs, is_finished)) {
    return std::nullopt;
  }
  const auto mean = mean_of(runs, step);
  return mean ? std::optional(mean->shown) : std::nullopt;
}

void Scoreboard::revise(const Runs& runs, double after, double last,
                        const std::function<void()>& change) {
  const auto first = rankings_.upper_bound(after);
  const auto end = rankings_.upper_bound(last);
  for (auto ranking = first; ranking != end; ++ranking) {
    auto& [step, values] = *ranking;
    if (const auto shown = shown_by(runs, step)) {
      const auto place = std::ranges::lower_bound(values, *shown);
      invariant(place != values.end() && *place == *shown, "a ranking holds each point's value");
      values.erase(place);
      --ranked_values_;
    }
  }
  change();
  for (auto ranking = first; ranking != end; ++ranking) {
    auto& [step, values] = *ranking;
    if (const auto shown = shown_by(runs, step)) {
      values.insert(std::ranges::upper_bound(values, *shown), *shown);
      ++ranked_values_;
    }
  }
}

}  // namespace sweepq

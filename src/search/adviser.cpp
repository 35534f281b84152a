#include "search/adviser.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>

#include "base/hash.h"
#include "base/random.h"
#include "search/axes.h"
#include "search/filters.h"
#include "search/learning_curves.h"
#include "search/model.h"
#include "search/point_builder.h"
#include "search/sobol_sampler.h"
#include "search/start_sampler.h"
#include "spec/input_limits.h"
#include "spec/prune_rule.h"

namespace sweepq {
namespace {

/// Points are spread evenly until there are so many, and so many of them have ended.
constexpr std::size_t opening_points = 10;
constexpr std::size_t opening_results = 5;

/// The same for every spelling of the point's numbers.
std::uint64_t key_of(const Coordinates& coordinates) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(coordinates));
  return hash_bytes({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

bool are_finite(std::span<const double> numbers) {
  return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

std::unique_ptr<Model> fit_model(const Step& step, const Axes& axes, const Evidence& evidence) {
  const bool is_tpe = step.search.method == Search::Method::tpe;
  if (step.has_several_criteria()) {
    return is_tpe ? fit_pareto_tpe(axes, evidence) : fit_pareto_bayes(axes, evidence);
  }
  return is_tpe ? fit_tpe(axes, evidence) : fit_bayes(axes, evidence);
}

class Adviser {
 public:
  Adviser(const Step& step, std::span<const Observation> history)
      : step_(step),
        axes_(step.space),
        builder_(step.space),
        filters_(filters_of_points(step.space)) {
    taken_.reserve(history.size());
    evidence_.done.reserve(history.size());
    for (const Observation& observation : history) {
      learn(observation);
    }
    if (!step.search.start.empty()) {
      // All at once, so that a wrong one is refused before anything runs.
      StartSampler sampler(step.space, step.search, builder_);
      for (Params point; sampler.next(point);) {
        start_.push_back(point);
      }
    }
    estimate_final_losses(axes_, evidence_.done);
    std::ranges::sort(evidence_.done, [](const Result& a, const Result& b) {
      return std::tie(a.loss, a.was_pruned, a.coordinates) <
             std::tie(b.loss, b.was_pruned, b.coordinates);
    });
  }

  std::optional<Params> next() {
    for (const Params& point : start_) {
      if (auto coordinates = vet(point)) {
        take(std::move(*coordinates));
        return point;
      }
    }
    std::optional<Params> point;
    if (is_past_opening() && !is_turn_to_spread()) {
      point = next_by_model();
    } else if (taken_.empty() &&
               (step_.prune || step_.search.method == Search::Method::automatic)) {
      point = next_near_middle();
    }
    return point ? point : next_by_spread();
  }

 private:
  void learn(const Observation& observation) {
    std::optional<Coordinates> coordinates = axes_.locate(observation.point, builder_);
    if (!coordinates) {
      return;
    }
    taken_.push_back(key_of(*coordinates));
    has_any_wanted_ = has_any_wanted_ || passes(observation.point, filters_);
    const auto& [point, state, loss, was_pruned, curve, further_losses, excesses] = observation;
    const bool is_done = state == Observation::State::done && std::isfinite(loss);
    const bool teaches_nothing = was_pruned && (curve.empty() || step_.has_several_criteria());
    if (state == Observation::State::pending || (is_done && teaches_nothing)) {
      evidence_.pending.push_back(std::move(*coordinates));
    } else if (is_done && are_finite(further_losses) && are_finite(excesses)) {
      evidence_.done.push_back(
          {std::move(*coordinates), loss, was_pruned, curve, further_losses, excesses});
    } else {
      evidence_.failed.push_back(std::move(*coordinates));
    }
  }

  bool is_past_opening() const {
    if (axes_.size() == 0 || evidence_.done.empty()) {
      return false;
    }
    const auto differs = [&first = evidence_.done.front()](const Result& other) {
      return other.loss != first.loss ||
             !std::ranges::equal(other.further_losses, first.further_losses) ||
             !std::ranges::equal(other.excesses, first.excesses);
    };
    const bool has_contrast =
        !evidence_.failed.empty() || std::ranges::any_of(evidence_.done, differs);
    return has_contrast && taken_.size() >= opening_points &&
           evidence_.done.size() + evidence_.failed.size() >= opening_results;
  }

  /// Points that a model likes start fast, and would raise the bar at the first rung until no slow
  /// starter passes. So every other point is spread evenly. Most of those are pruned at once.
  bool is_turn_to_spread() const {
    return step_.prune && step_.prune->has_rungs() && taken_.size() % 2 == 1 &&
           std::ranges::any_of(evidence_.done, &Result::was_pruned);
  }

  bool is_taken(const Coordinates& coordinates) const {
    return std::ranges::find(taken_, key_of(coordinates)) != taken_.end();
  }

  /// The point's coordinates as it is spelled, if it is new and wanted.
  std::optional<Coordinates> vet(const Params& point) {
    if (!passes(point, filters_)) {
      return std::nullopt;
    }
    std::optional<Coordinates> coordinates = axes_.locate(point, builder_);
    return coordinates && !is_taken(*coordinates) ? coordinates : std::nullopt;
  }

  void take(Coordinates coordinates) {
    taken_.push_back(key_of(coordinates));
    has_any_wanted_ = true;
    if (!model_) {
      evidence_.pending.push_back(std::move(coordinates));
    }
  }

  std::optional<Params> next_by_model() {
    if (!model_) {
      model_ = fit_model(step_, axes_, evidence_);
    }
    Params point;
    const IsOpen is_open = [&](const Coordinates& coordinates) {
      return axes_.build(coordinates, builder_, point) && vet(point);
    };
    Random random(hash_bytes(std::to_string(taken_.size()), step_.search.seed));
    const std::optional<Coordinates> proposal = model_->propose(is_open, random);
    if (!proposal) {
      return std::nullopt;
    }
    axes_.build(*proposal, builder_, point);
    take(vet(point).value());
    return point;
  }

  /// A pruner has nothing to compare the first trial with, so that one runs to its end however poor
  /// it is. The middle of a range is poor less often than its ends are.
  std::optional<Params> next_near_middle() {
    constexpr double width = 0.4;
    Random random(step_.search.seed);
    Coordinates drawn(axes_.size(), nowhere);
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (axes_[axis].is_ordered()) {
        drawn[axis] = axes_[axis].quantile(0.5 + (width * (random.uniform() - 0.5)));
      }
    }
    axes_.settle(drawn, random);
    Params point;
    auto coordinates = axes_.build(drawn, builder_, point) ? vet(point) : std::nullopt;
    if (!coordinates) {
      return std::nullopt;
    }
    take(std::move(*coordinates));
    return point;
  }

  std::optional<Params> next_by_spread() {
    // A space that can be listed is searched to its end. In another, `--only` may match nothing.
    constexpr std::uint64_t most_misses = 100'000;
    const std::uint64_t size = step_.space.size();
    const std::uint64_t tries = size <= most_trials ? size : taken_.size() + most_misses;
    if (!spread_) {
      spread_.emplace(step_.space, step_.search, builder_);
    }
    Params point;
    for (std::uint64_t i = 0; i < tries && spread_->next(point); ++i) {
      if (auto coordinates = vet(point)) {
        take(std::move(*coordinates));
        return point;
      }
    }
    if (!has_any_wanted_) {
      throw why_nothing_is_found();
    }
    return std::nullopt;
  }

  Error why_nothing_is_found() const {
    if (filters_.empty() && !step_.space.exclude.empty()) {
      return {step_.space.exclude.front().where(), "`exclude` leaves no trials",
              "loosen its rules"};
    }
    return {{"--only"},
            "the search finds no point with these values",
            "name values from a list, or set the parameter with -p"};
  }

  const Step& step_;
  Axes axes_;
  PointBuilder builder_;
  std::vector<Filter> filters_;
  std::vector<Params> start_;
  Evidence evidence_;
  /// Not a set: filling one would cost more than the few look-ups do.
  std::vector<std::uint64_t> taken_;
  bool has_any_wanted_ = false;
  std::unique_ptr<Model> model_;
  std::optional<SobolSampler> spread_;
};

}  // namespace

std::vector<Params> suggest(const Step& step, std::span<const Observation> history, int count) {
  Adviser adviser(step, history);
  std::vector<Params> points;
  while (std::ssize(points) < count) {
    std::optional<Params> point = adviser.next();
    if (!point) {
      break;
    }
    points.push_back(std::move(*point));
  }
  return points;
}

bool lies_in_space(const Step& step, const Params& point) {
  PointBuilder builder(step.space);
  return Axes(step.space).locate(point, builder).has_value();
}

}  // namespace sweepq

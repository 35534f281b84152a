#include "search/training_runs.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>

#include "search/learning_curves.h"
#include "search/point_builder.h"

namespace sweepq {
namespace {

double last_step_of(const Training& training) {
  return training.curve.empty() ? 0 : training.curve.back().step;
}

/// How many steps a first report usually comes after.
double first_step_of(std::span<const Training> history) {
  double first = HUGE_VAL;
  for (const Training& training : history) {
    if (!training.curve.empty() && training.curve.front().step > 0) {
      first = std::min(first, training.curve.front().step);
    }
  }
  return std::isfinite(first) ? first : 1;
}

/// That of the longest training to have ended. Until there is one, the guess keeps ahead of all.
double guess_length(std::span<const Training> history, double first_step) {
  double longest = 0;
  double furthest = 0;
  for (const Training& training : history) {
    const bool has_ended = training.state == Training::State::finished;
    longest = std::max(longest, training.length.value_or(has_ended ? last_step_of(training) : 0));
    furthest = std::max(furthest, last_step_of(training));
  }
  return longest > 0 ? longest : std::max(first_step / shortest_share, 1.25 * furthest);
}

void mark_ties(std::vector<TrainingRun>& runs) {
  std::map<double, std::vector<TrainingRun*>> by_first_loss;
  for (TrainingRun& run : runs) {
    if (!run.training->curve.empty()) {
      by_first_loss[run.training->curve.front().value].push_back(&run);
    }
  }
  for (auto& [first_loss, alike] : by_first_loss) {
    const TrainingRun* furthest = std::ranges::max(alike, {}, &TrainingRun::done);
    for (TrainingRun* run : alike) {
      const CurveSample& last = run->training->curve.back();
      run->is_tie = run != furthest && value_at(furthest->training->curve, last.step) == last.value;
    }
  }
}

/// Its latest loss, its first, and a few between them.
ModelledCurve sample_losses(const TrainingRun& run) {
  // Closer ones would say little more, and crowd out those of other points.
  constexpr double least_gap = 0.3;
  const std::vector<CurveSample>& curve = run.training->curve;
  ModelledCurve modelled{run.coordinates, {{progress_at(run.done), run.loss}}};
  for (const CurveSample& sample : curve | std::views::reverse) {
    const double progress = progress_at(sample.step / run.length);
    const bool is_first = progress == 0 || &sample == curve.data();
    if (modelled.samples.back().progress - progress >= (is_first ? least_gap / 3 : least_gap)) {
      modelled.samples.push_back({progress, sample.value});
    }
  }
  if (std::isinf(run.loss) && run.done < 1) {  // Its end is known too.
    modelled.samples.push_back({1, run.loss});
  }
  return modelled;
}

void standardize(std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double squares = 0;
  for (double& value : values) {
    value -= mean;
    squares += value * value;
  }
  for (double& value : values) {
    value /= std::max(std::sqrt(squares / count), 1e-9);
  }
}

/// Puts the losses on a scale that is part their rank and part their size. Ranks alone would blow
/// up the noise of a plateau, and sizes alone would hide all else beside one diverged loss.
void rescale(std::vector<ModelledCurve>& curves, std::span<const TrainingRun* const> all) {
  constexpr double rank_weight = 0.38;
  // Losses beyond this share of all are alike in size.
  constexpr double cut = 0.65;
  std::vector<double> losses;
  for (const TrainingRun* run : all) {
    losses.push_back(run->loss);
    if (run->training->curve.size() > 1) {
      losses.push_back(run->training->curve.front().value);
    }
  }
  std::ranges::sort(losses);
  const auto count = static_cast<double>(losses.size());
  const auto finite = std::ranges::lower_bound(losses, HUGE_VAL) - losses.begin();
  const double least = losses.front();
  const double most = losses[static_cast<std::size_t>(cut * static_cast<double>(finite))];

  std::vector<double> ranks;
  std::vector<double> sizes;
  for (const ModelledCurve& curve : curves) {
    for (const auto& [progress, loss] : curve.samples) {
      const auto [first, last] = std::ranges::equal_range(losses, loss);
      const auto twice_rank = (first - losses.begin()) + (last - losses.begin()) + 1;
      ranks.push_back(normal_quantile(static_cast<double>(twice_rank) / (2 * (count + 1))));
      // Halved, since the difference of two losses may overflow.
      const double size = ((loss / 2) - (least / 2)) / ((most / 2) - (least / 2));
      sizes.push_back(std::isnan(size) ? 0 : std::clamp(size, -1.0, 1.0));
    }
  }
  standardize(ranks);
  standardize(sizes);
  std::vector<double> values(ranks.size());
  std::ranges::transform(sizes, ranks, values.begin(), [](double size, double rank) {
    return std::lerp(size, rank, rank_weight);
  });
  standardize(values);
  auto value = values.begin();
  for (ModelledCurve& curve : curves) {
    for (ModelledCurve::Sample& sample : curve.samples) {
      sample.value = *value++;
    }
  }
}

}  // namespace

double progress_at(double share) {
  return 1 - (std::log(std::clamp(share, shortest_share, 1.0)) / std::log(shortest_share));
}

double next_checkpoint(double step, double length) {
  return std::max(shortest_share * length, std::floor(1.5 * step));
}

bool TrainingRun::is_due() const {
  return is(Training::State::running) &&
         (std::isinf(training->loss) ||
          AutoSearch::is_due(training->judged_step, last_step_of(*training), training->length));
}

TrainingRuns::TrainingRuns(const Step& step, const Axes& axes, std::span<const Training> history) {
  const double first_step = first_step_of(history);
  const double usual_length = guess_length(history, first_step);
  first_share = std::clamp(first_step / usual_length, shortest_share, 1.0);
  PointBuilder builder(step.space);
  for (std::size_t index = 0; index < history.size(); ++index) {
    const Training& training = history[index];
    std::optional<Coordinates> coordinates = axes.locate(training.point, builder);
    if (!coordinates) {
      continue;
    }
    TrainingRun& run = all.emplace_back(TrainingRun{index, &training, std::move(*coordinates)});
    const double reached = last_step_of(training);
    run.length = std::max(training.length.value_or(usual_length), reached);
    run.done = run.is(Training::State::finished) ? 1 : reached / run.length;
    const double next_step = std::max(next_checkpoint(reached, run.length), reached + first_step);
    run.next = std::min(next_step / run.length, 1.0);
    run.is_known_good = index < step.search.start.size();
    const bool is_sound = !run.is(Training::State::failed) && std::isfinite(training.loss);
    run.loss = is_sound ? training.loss : HUGE_VAL;
    if (run.is(Training::State::failed) || std::isinf(training.loss)) {
      run.done = std::max(run.done, first_share);  // It has no curve to show what it spent.
    }
  }
  mark_ties(all);
}

CurveEvidence::CurveEvidence(std::span<const TrainingRun> all) {
  // These bound the cost, however long the history is.
  constexpr std::size_t samples_of_best = 48;
  constexpr std::size_t other_runs = 26;
  std::vector<const TrainingRun*> ranked;
  for (const TrainingRun& run : all) {
    if (run.has_loss()) {
      ranked.push_back(&run);
    }
  }
  std::ranges::stable_sort(ranked, {}, &TrainingRun::loss);
  const auto kept = std::ranges::find_if(ranked, [](const TrainingRun* run) {
    return !run->is(Training::State::dropped) && std::isfinite(run->loss);
  });
  best_run = kept == ranked.end() ? ranked.front() : *kept;
  const auto take = [this](const TrainingRun* run) {
    runs.push_back(run);
    return curves.emplace_back(sample_losses(*run)).samples.size();
  };
  std::size_t rank = 0;
  for (std::size_t samples = 0; rank < ranked.size() && samples < samples_of_best; ++rank) {
    samples += take(ranked[rank]);
  }
  const std::span rest = std::span(ranked).subspan(rank);
  for (std::size_t i = 0; i < rest.size(); ++i) {
    if (i * other_runs % rest.size() < other_runs || rest[i]->is_due() || rest[i] == best_run) {
      take(rest[i]);
    }
  }
  rescale(curves, ranked);
  const auto place = std::ranges::find(runs, best_run) - runs.begin();
  best = curves[static_cast<std::size_t>(place)].samples.front().value;
}

}  // namespace sweepq

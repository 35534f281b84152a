#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "search/auto_search.h"
#include "search/axes.h"
#include "search/curve_model.h"

// The history of an automatic search, as its models take it.

namespace sweepq {

/// Nothing is judged before this share of its training.
inline constexpr double shortest_share = 0.02;

/// A share of a training on a logarithmic scale, which is 0 up to the shortest and 1 at the end.
double progress_at(double share);

/// The step at which a training is next judged: 1, 2, 3, 4, 6, 9, 13 and so on, of 50.
double next_checkpoint(double step, double length);

/// A training that lies in the space.
struct TrainingRun {
  /// Its place in the history.
  std::size_t index = 0;
  const Training* training = nullptr;
  Coordinates coordinates;
  /// In steps. A guess, if the spec does not say.
  double length = 1;
  /// The shares of its length that it has done, and that it will have done at its next checkpoint.
  double done = 0;
  double next = 0;
  /// Infinite if it has failed or diverged.
  double loss = 0;
  /// Another has reported the very same so far, and will probably go on like it.
  bool is_tie = false;
  /// It is one of `search.start`.
  bool is_known_good = false;

  bool is(Training::State state) const { return training->state == state; }
  bool is_under_way() const { return is(Training::State::running) || is(Training::State::waiting); }
  bool has_loss() const { return done > 0; }
  /// It is running, and has reached a checkpoint.
  bool is_due() const;
};

struct TrainingRuns {
  TrainingRuns(const Step& step, const Axes& axes, std::span<const Training> history);

  std::vector<TrainingRun> all;
  /// What `next` is for a new point.
  double first_share = shortest_share;
};

/// What the model of the curves is to take in.
struct CurveEvidence {
  /// Some run must have a loss. Takes the best runs, those that are due, and a sample of the rest.
  explicit CurveEvidence(std::span<const TrainingRun> all);

  /// Best first.
  std::vector<const TrainingRun*> runs;
  /// One for each run.
  std::vector<ModelledCurve> curves;
  /// The best that has not been dropped, if there is one, and its loss on the curves' scale.
  const TrainingRun* best_run = nullptr;
  double best = 0;
};

}  // namespace sweepq

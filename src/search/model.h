#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/metrics.h"
#include "base/random.h"
#include "search/axes.h"

namespace sweepq {

struct Result {
  Coordinates coordinates;
  /// At its end. For a pruned point that is an estimate.
  double loss = 0;
  bool was_pruned = false;
  /// As in `Observation`. A pruned point has one.
  std::span<const CurveSample> curve;
  /// As in `Observation`, and all finite.
  std::span<const double> further_losses;
  std::span<const double> excesses;

  /// One for each objective.
  std::vector<double> losses() const {
    std::vector<double> all{loss};
    all.insert(all.end(), further_losses.begin(), further_losses.end());
    return all;
  }
};

/// A loss that was seen at a point.
struct Measurement {
  Coordinates coordinates;
  double loss = 0;
  /// How far the training had come, from 0 at the first report to 1 at the end.
  double progress = 1;
};

/// The part of a history that lies in the space.
struct Evidence {
  /// Best first. Their losses are finite.
  std::vector<Result> done;
  std::vector<Coordinates> failed;
  std::vector<Coordinates> pending;
};

/// Whether a point is new and allowed.
using IsOpen = std::function<bool(const Coordinates&)>;

/// What an adaptive search has learnt from the evidence.
class Model {
 public:
  virtual ~Model() = default;

  /// The most promising open point that it finds, which then counts as pending.
  virtual std::optional<Coordinates> propose(const IsOpen& is_open, Random& random) = 0;
};

// Each needs an axis and a result, and `bayes` two results that differ, or else a failure. The
// arguments must outlive the model.

std::unique_ptr<Model> fit_tpe(const Axes& axes, const Evidence& evidence);
std::unique_ptr<Model> fit_bayes(const Axes& axes, const Evidence& evidence);

// These aim for the Pareto front of the results that have no excess, with any number of objectives.
// Each needs an axis and a result.

std::unique_ptr<Model> fit_pareto_tpe(const Axes& axes, const Evidence& evidence);
std::unique_ptr<Model> fit_pareto_bayes(const Axes& axes, const Evidence& evidence);

}  // namespace sweepq

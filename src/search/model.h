#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/random.h"
#include "search/axes.h"

namespace sweepq {

struct Result {
  Coordinates coordinates;
  double loss = 0;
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

}  // namespace sweepq

#pragma once

#include <memory>
#include <vector>

#include "search/axes.h"
#include "search/model.h"

namespace sweepq {

/// What is believed of the loss at a point, on the process's own scale.
struct Belief {
  double mean = 0;
  double deviation = 1;
  /// How the two change along each ordered axis, if that was asked for.
  std::vector<double> mean_slopes;
  std::vector<double> deviation_slopes;
};

/// A Gaussian process with a Matérn 5/2 kernel. It learns a length scale for each axis, the noise,
/// and a rising transform of the losses that tames their skew, all by the highest posterior
/// density.
///
/// If some measurements are from before the end of training, `progress` is one more axis. Points
/// that it is asked about, or told to assume, are then taken at their end.
class GaussianProcess {
 public:
  /// Learns from `lessons`, and then takes in `results`. Both are sorted, best first, have the same
  /// best and worst, and those differ. The cost grows with the cube of their sizes.
  GaussianProcess(const Axes& axes, const std::vector<Measurement>& lessons,
                  const std::vector<Measurement>& results);
  ~GaussianProcess();

  /// Takes the point's loss to be just as expected, which leaves no doubt there.
  void assume(const Coordinates& point);

  /// The lowest mean at any point that it has taken in, of those that got furthest.
  double best_mean() const;

  /// From a loss to the process's own scale, and back. Below the best result, the two rise evenly.
  double scaled(double loss) const;
  double unscaled(double mean) const;

  std::vector<Belief> beliefs_at(const std::vector<Coordinates>& points) const;
  Belief belief_with_slopes(const Coordinates& point) const;

 private:
  struct Posterior;

  std::unique_ptr<Posterior> posterior_;
};

/// At most `count` of some sorted results, to bound a process's cost. Half are the best, and half
/// are spread evenly over the other ranks, down to the worst.
std::vector<Measurement> thin_out(const std::vector<Measurement>& results, std::size_t count);

}  // namespace sweepq

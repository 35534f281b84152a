#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

namespace sweepq {

/// The loss of a report that is not a finite number.
inline constexpr double worst_loss = std::numeric_limits<double>::infinity();

/// How a run or a point stood at some step. Lower is better.
struct Score {
  /// What a rule judges it by.
  double own = worst_loss;
  /// What a rule sets against the others.
  double shown = worst_loss;

  bool operator==(const Score&) const = default;
};

/// A run's scores, which are kept only at the steps where they changed.
class Curve {
 public:
  /// `step` lies beyond those before.
  void extend(double step, Score score);

  /// The latest score at or before `step`. Nothing if the curve has not come so far.
  std::optional<Score> at(double step) const;
  double reached() const { return reached_; }

 private:
  struct Mark {
    double step;
    Score score;
  };

  std::vector<Mark> marks_;
  double reached_ = 0;
};

/// The curves of points that compete, and their ranking at any step.
class Scoreboard {
 public:
  explicit Scoreboard(bool ranks_finished) : ranks_finished_(ranks_finished) {}

  void restart(std::uint64_t point, int seed);
  void extend(std::uint64_t point, int seed, double step, Score score);
  void finish(std::uint64_t point, int seed);

  /// The furthest step that all of the point's running seeds have reached, or else 0.
  double common_step(std::uint64_t point) const;

  /// The mean over the point's seeds that have reached `step`.
  std::optional<Score> score(std::uint64_t point, double step) const;

  /// What the points that have reached `step` show there, best first. Valid until the next call.
  std::span<const double> ranking(double step);

 private:
  struct Run {
    Curve curve;
    bool is_finished = false;
  };
  using Runs = std::map<int, Run>;

  static std::optional<Score> mean_of(const Runs& runs, double step);
  std::optional<double> shown_by(const Runs& runs, double step) const;
  /// Makes a change to one point that matters only at steps in (`after`, `last`].
  void revise(const Runs& runs, double after, double last, const std::function<void()>& change);

  bool ranks_finished_;
  std::unordered_map<std::uint64_t, Runs> points_;
  /// The rankings that were asked for, kept up to date.
  std::map<double, std::vector<double>> rankings_;
  std::size_t ranked_values_ = 0;
};

}  // namespace sweepq

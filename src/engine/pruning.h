#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/outcome.h"
#include "engine/comparable_reports.h"
#include "search/last_step.h"
#include "search/pruner.h"

namespace sweepq {

/// Decides when the trials that a step's pruner judges poor are stopped. Times are by any steady
/// clock.
///
/// A trial at its last step is not stopped. Where it is open whether a step is the last, the
/// decision waits until this trial or another shows that there is one more.
class Pruning {
 public:
  /// The seeds of one point, running or not.
  struct Decision {
    std::vector<TrialId> trials;
    std::string reason;
  };

  /// The step must prune, and outlive this.
  explicit Pruning(const Step& step);

  /// A trial of an earlier run or controller. `success` is how long it took, if it succeeded.
  void recall(const Params& params, std::span<const SeriesUpdate> attempts,
              std::optional<Duration> success);

  void add(TrialId trial, Params params, Params origin, Duration now);

  /// What its earlier attempts reported is forgotten.
  void start_afresh(TrialId trial);

  void hear(TrialId trial, const SeriesUpdate& update, Duration now);

  /// What it still reports comes too late to stop it.
  void note_exit(TrialId trial) { runs_.at(trial).may_be_stopped = false; }

  void remove(TrialId trial, std::optional<Duration> success);

  /// Each is given once.
  std::vector<Decision> decide(Duration now);

  /// Whether the last `decide` put one off, which time alone may bring about.
  bool is_waiting() const { return is_waiting_; }

 private:
  /// The pruner has judged a run poor.
  struct PendingStop {
    std::string reason;
    /// How far the run was then.
    std::optional<double> step;
    Duration last_report{};
  };

  struct Run {
    Params params;
    Params origin;
    RunKey key;
    Duration began{};
    /// The latest value of `progress`.
    std::optional<double> progress;
    std::optional<PendingStop> stop;
    bool may_be_stopped = true;

    /// No earlier attempt counts.
    bool is_afresh = false;
    SeriesUpdate::Basis basis = SeriesUpdate::Basis::recorded;
    int fit = 0;
    std::vector<SeriesPoint> held_back;
    /// How many of this attempt's reports the pruner has had, and how many are about to come again.
    std::size_t heard = 0;
    std::size_t to_skip = 0;
  };

  void learn_from(const SeriesUpdate& update);
  bool is_held_back(SeriesUpdate::Basis basis, int fit) const;
  void take_back(Run& run);
  void report(Run& run, const SeriesPoint& point, const std::string& counter, Duration now);
  void note_report(RunKey key);
  void finish(RunKey key, std::optional<Duration> success);
  bool is_at_stated_end(const Run& run) const;
  bool may_be_finishing(const Run& run) const;
  Decision stop_point(const Run& run, const std::string& reason, Duration now);

  const Step* step_;
  Pruner pruner_;
  LastStep last_step_;
  ComparableReports comparable_;
  Duration longest_success_{};
  std::map<TrialId, Run> runs_;
  bool is_waiting_ = false;
};

}  // namespace sweepq

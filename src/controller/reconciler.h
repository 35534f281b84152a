#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "catalog/step_files.h"
#include "controller/newsfeed.h"
#include "controller/observers/training_watch.h"
#include "controller/pacing.h"
#include "controller/store_thread.h"
#include "engine/engine.h"
#include "search/auto_search.h"

namespace sweepq {

/// Keeps the open steps' members in line with what is known. A round reads the store, works out
/// the desired trials off the loop, and writes what has changed.
class Reconciler {
 public:
  /// Suspends an attempt on this machine, or lets it go on.
  using Hold = std::function<void(AttemptId, bool is_held)>;

  Reconciler(EventLoop& loop, StoreThread& store, const Engine& engine, TrainingWatch& training,
             Newsfeed& news, Hold hold);

  /// Starts a round for each step whose circumstances have changed.
  void review();

  bool has_open_step() const;

 private:
  /// What the desired trials follow from. `on_targets` owns the views' steps.
  struct Facts {
    ExperimentRow row;
    std::vector<std::shared_ptr<const StepOnTarget>> on_targets;
    StepView view;
    Circumstances circumstances;
    /// Why a new trial could not be given its files.
    std::optional<std::string> trouble;
  };

  /// One revision of one step.
  struct Kept {
    std::int64_t revision = 0;
    /// Null before the first round.
    std::shared_ptr<const StepContext> context;
    std::shared_ptr<StepFiles> files;
    bool is_in_round = false;
    bool is_reconciled = false;
    /// The last round did not get to its end.
    bool has_failed = false;
    /// The steps that it needs are done.
    bool has_begun = false;
    /// A hash of the circumstances of the last round.
    std::uint64_t seen = 0;
    Stopwatch since_round_began;
    RoundPace pace;
    Stopwatch since_time_was_booked;
    /// `TrainingWatch::steps_heard` in the last round, and where the budget ends by that count.
    double steps_heard = 0;
    std::optional<double> end_of_budget;
    /// The last round asked a trial to stop, whose place can be given to another meanwhile.
    bool has_freed_a_place = false;
    std::set<AttemptId> held;
    AutoSearch auto_search;
  };

  std::uint64_t circumstances_of(const ExperimentRow& row, const Kept& kept) const;
  bool may_be_out_of_steps(ExperimentId step, const Kept& kept) const;
  void review_holds(ExperimentId step, Kept& kept);
  bool is_urgent(const ExperimentRow& row, const Kept& kept) const;
  bool has_room(const ExperimentRow& row) const;
  bool follows_unlisted_step(const ExperimentRow& row) const;
  static Facts read_facts(StoreSession& session, ExperimentId step, bool is_first);
  void start_round(const ExperimentRow& row, const std::shared_ptr<Kept>& kept);
  void work_out(const std::shared_ptr<Facts>& facts, const std::shared_ptr<Kept>& kept);
  void write(const ExperimentRow& row, DesiredTrials desired, const std::shared_ptr<Kept>& kept);
  void put_off_round(Kept& kept, const std::string& error);
  void end_round(Kept& kept, std::optional<Duration> period);

  EventLoop& loop_;
  StoreThread& store_;
  const std::vector<ExperimentRow>& rows_;
  const Engine& engine_;
  TrainingWatch& training_;
  Newsfeed& news_;
  Hold hold_;
  std::map<ExperimentId, std::shared_ptr<Kept>> kept_;
  Timer timer_;
};

}  // namespace sweepq

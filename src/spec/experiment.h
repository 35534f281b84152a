#pragma once

#include <csignal>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/enum_names.h"
#include "base/error.h"
#include "base/files.h"
#include "base/metrics.h"
#include "spec/definition.h"
#include "spec/recipe.h"
#include "spec/resource_spec.h"
#include "spec/resources.h"
#include "spec/scheduling.h"
#include "spec/space.h"
#include "spec/target_traits.h"
#include "spec/value.h"

namespace sweepq {

struct Links;
struct PruneRule;

struct Objective {
  std::string metric;
  bool maximize = true;
};

/// `max(NAME)` for a metric that is maximized by its last value, and `min(NAME)` for one that is
/// minimized. Nothing if the objective is an aggregate itself.
std::optional<Aggregate> best_of_objective(const std::optional<Objective>& objective);

struct SnapshotSpec {
  std::vector<std::string> ignore;
};

/// The metric that says how far a trial has come, and its value at the end.
struct Progress {
  std::string metric;
  std::optional<Template> total;
};

/// When an attempt is ended, and when it is followed by another.
struct Limits {
  int retries = 0;
  int max_attempts = 100;
  std::optional<Duration> timeout;
  std::optional<Duration> stall;
  /// A trial is skipped once `start_when` has said no this often.
  std::optional<int> max_deferrals;
  int signal = SIGTERM;
  Duration grace = 30s;
};

/// What to do with finished trials whose code has changed since.
enum class OnChange : std::uint8_t { rerun, keep };
inline constexpr auto on_change_names = name_values<OnChange>("rerun", "keep");

/// A command with its parameters, search and resources.
struct Step {
  std::string name = "main";
  std::string target = "local";
  SourcePosition target_position;
  /// `target` is one of several, so it need not suit every trial.
  bool has_other_targets = false;
  TargetTraits traits;
  /// Includes those of the objectives and of `require`, and the one that each aggregate is worked
  /// out from.
  std::vector<MetricSpec> metrics;
  /// The first that the spec names, and the others in their order.
  std::optional<Objective> objective;
  std::vector<Objective> further_objectives;
  std::optional<Progress> progress;
  std::shared_ptr<const PruneRule> prune;
  /// Null if it needs no step and no input.
  std::shared_ptr<const Links> links;
  /// Whether a finished trial is kept when the step is run again.
  bool reuse = true;
  /// Whether each trial has a working folder of its own. Unset, it gets one after a collision.
  std::optional<bool> isolate;
  /// If it is not set, the user is asked.
  std::optional<OnChange> on_change;
  /// As in `Definition`.
  std::map<TrialId, TrialId> reruns;
  Limits limits;
  Scheduling scheduling;
  std::optional<int> max_parallel;
  std::optional<int> max_failures;
  std::optional<SnapshotSpec> snapshot;
  /// The number of seeds of each point, if `seeds` is set.
  std::optional<int> seeds;
  /// Whether `gpus` or `gpu_memory` is given, even as 0.
  bool mentions_gpus = false;
  SourcePosition resources_position;

  /// Ready trials. With these, there is no space and no command.
  std::shared_ptr<const JobList> jobs;
  Space space;
  Search search;
  Recipe recipe;
  ResourceSpec resources;
  /// A hash of what all of its trials' ids cover, and one for each part, to tell what has changed.
  std::uint64_t identity = 0;
  Params identity_parts;
  /// Whether `check_trial` has to make a dry run.
  bool is_choosy = false;

  bool is_local() const { return traits.is_local(); }
  bool is_population() const { return search.method == Search::Method::pbt; }
  bool has_start_condition() const { return recipe.start_when || jobs; }
  /// Whether any of its trials has one.
  bool has_done_condition() const;

  /// Whether more than one metric says how good a point is. Then no one curve can judge a trial.
  bool has_several_criteria() const {
    return !further_objectives.empty() || !search.require.empty();
  }

  /// Whether it takes a trial that was pruned earlier for finished.
  bool takes_pruned() const { return prune || search.time_limit || follows_training(); }
  /// Whether it is for its search to say when a paused trial goes on.
  bool takes_paused() const { return follows_training(); }
  /// Whether its search goes by the steps and curves of trials while they run.
  bool follows_training() const {
    return search.method == Search::Method::automatic || is_population() || search.budget;
  }
  /// Whether a trial that its search stops can go on later, as far as the spec shows.
  bool may_pause() const {
    return follows_training() &&
           (scheduling.preemptible || recipe.resuming_command || is_population());
  }
  /// Whether a later attempt goes on where the last one ended, as far as the spec shows.
  bool resumes() const {
    return recipe.resuming_command || recipe.checkpoint || recipe.done_when || is_population();
  }

  /// Whether its trials go together as one search, which may end before all have run.
  bool is_steered() const {
    return search.is_adaptive() || search.time_limit || search.target || search.budget;
  }
  /// Whether its trials are listed as things become known, and not when it is submitted.
  bool is_deferred() const { return links || is_steered(); }
};

/// An experiment, or one step's part of a pipeline.
struct Experiment {
  std::string name;
  double priority = 1;
  /// A run by flags alone, or with `--only`, adds to the experiment. Others replace its trials.
  bool only_adds = false;
  Step step;
  /// Worth telling the user, but no reason to refuse: a repeated CSV row, for one.
  std::vector<std::string> warnings;
};

/// Checks everything that does not depend on a trial's values. Reads no file. A pipeline must have
/// been split. `target` describes the definition's target, whose own keys only its kind can read.
Experiment read_experiment(const Definition& definition, const TargetTraits& target = {});

/// What the trial with these values asks for.
Resources resources_of(const Step& step, const Params& params);

/// Throws for what the step's target cannot give, such as a second node on this machine.
void require_offered(const Resources& resources, const Step& step);
bool is_offered(const Resources& resources, const Step& step);

}  // namespace sweepq

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/forecast.h"
#include "model/rows.h"
#include "spec/experiment.h"

// What users are shown of a workspace, a step and a trial.

namespace sweepq {

/// An attempt that is under way.
struct LiveView {
  AttemptId attempt;
  std::string experiment;
  /// Empty unless it is in a pipeline.
  std::string step;
  std::string params;
  Placement placement;
  TimePoint since;
  Metrics metrics;
  /// How far its files have come, if they are on their way.
  std::string transfer;
};

struct StepCounts {
  std::string name;
  Counts counts;
};

struct ExperimentView {
  std::string name;
  Counts counts;
  /// Why its next trial waits.
  std::string waiting_for;
  std::vector<StepCounts> steps;
  /// Only from a controller, once it has measured enough.
  std::optional<Forecast> forecast;
};

struct ControllerView {
  pid_t pid = 0;
  std::string host;
};

struct PolicyView {
  std::string name;
  Duration round{};
  /// Of leases, since the controller started.
  std::int64_t preemptions = 0;
  std::int64_t extensions = 0;
};

/// What one target has rented in this workspace, ever. Money is in dollars.
struct CloudBill {
  std::string target;
  /// Those that are not known to have ended.
  int instances = 0;
  double hours = 0;
  /// Nothing if the target has no price.
  std::optional<double> spent;
  double dollars_per_hour = 0;
  std::optional<double> budget;
};
void to_json(Json& json, const CloudBill& value);

struct StatusReply {
  /// Nothing unless a controller is launching trials.
  std::optional<ControllerView> controller;
  std::vector<ExperimentView> experiments;
  std::vector<LiveView> running;
  /// Why nothing is being launched.
  std::string trouble;
  /// Not sent: a `Reader` takes them from the workspace.
  std::vector<CloudBill> clouds;
  std::optional<PolicyView> policy;
};

/// What is needed to rank and show an experiment's trials.
struct Layout {
  std::string experiment;
  std::string step;
  /// How many the experiment has.
  std::size_t steps = 1;
  std::vector<std::string> metrics;
  /// As in `Step`.
  std::optional<Objective> objective;
  std::vector<Objective> further_objectives;
  /// The texts of `search.require`.
  std::vector<std::string> requirements;
  /// As `seed_names_of` gives them.
  std::vector<std::string> seed_names;
  /// The frozen copy that its latest trials run in.
  std::string snapshot;
  /// Why its search ended early, for one.
  std::string remark;
  /// It was stopped with trials still to come.
  bool is_stopped = false;
  /// The steps that it waits for, and the one that it has a trial for each of.
  std::vector<std::string> needs;
  std::string for_each;
  /// How each of `metrics` is found, and the one that says how far a trial has come, if any.
  std::vector<MetricSpec> metric_specs;
  std::string counter;
  bool prunes = false;
  /// Only with the last page.
  CodeVersions code;
  /// What each trial asks for, unless that depends on its values. The GPUs are for each node.
  double gpus = 0;
  int nodes = 1;

  std::vector<Objective> objectives() const;
  /// The first objective that is this metric, or is worked out from the same reports.
  std::optional<Objective> objective_like(std::string_view metric) const;
};

struct TrialReply {
  TrialRow row;
  std::vector<std::string> experiments;
  std::vector<AttemptRow> attempts;
  std::vector<MetricSpec> metrics;
  /// As in `Layout`.
  std::string counter;
  std::optional<TimePoint> due;
  std::string waiting_for;
  /// Empty unless it is in a pipeline.
  std::string step;
  /// As in `TrialRecord`.
  std::string change;
  std::string origin;
  /// Of its last attempt.
  CodeHashes code;
  /// The same point with other code.
  std::vector<TrialId> other_runs;
};

}  // namespace sweepq

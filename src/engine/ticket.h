#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "model/rows.h"
#include "spec/experiment.h"
#include "spec/resources.h"

namespace sweepq {

/// The trials of an experiment that want the same kinds of resources. Each wait list has its own
/// window, so that a million GPU trials cannot hide a CPU trial behind them.
enum class WaitListId : std::int64_t {};

WaitListId wait_list_of(std::string_view target, const Resources& resources);

/// What a trial has been through. All but `attempts` start again when the user asks for it anew.
struct History {
  int attempts = 0;
  int launches = 0;
  /// Failures and time-outs.
  int retries_used = 0;
  /// How often `start_when` said no since the last launch.
  int deferrals = 0;
  bool needs_gpu_to_itself = false;
  /// Attempts in a row that reached the time limit with nothing gained on the one before.
  int repeats = 0;

  bool operator==(const History&) const = default;
};

/// What the engine needs to know of a step on one target. Its trials share one copy.
struct Constraints {
  std::string target = "local";
  Limits limits;
  bool has_start_condition = false;
  bool has_done_condition = false;
  bool ignores_cpu_count = false;
  /// The target's hosts are paid for.
  bool is_rented = false;
  bool has_deadline = false;
  /// The submitter's CUDA_VISIBLE_DEVICES.
  std::optional<std::vector<std::string>> visible_gpus;
  /// A GPU is passed over unless others leave this part of its memory free.
  double least_free_of_gpu = 0;
  /// The sizes of pools that no config declares, as the submitter saw them.
  Pools own_pools{};
  /// Null unless the trials are the jobs that another tool's file lists.
  std::shared_ptr<const JobList> jobs{};
  /// The objective of a search whose points are listed beforehand. Empty for a grid.
  std::string needed_metric{};
};

/// All that the controller knows of a step on one target. The engine only carries it.
struct StepOnTarget;

/// A target that a trial may go to, and what the trial asks for there.
struct Destination {
  std::shared_ptr<const Constraints> constraints;
  Resources resources;
  std::optional<Duration> longest_run;
  std::shared_ptr<const StepOnTarget> step;
};

/// The right to launch a trial's next attempt. The store has committed that intent, and the trial
/// is the engine's until the engine hands it back.
struct Ticket {
  TrialId trial{};
  ExperimentId experiment{};
  WaitListId wait_list{};
  std::int64_t position = 0;
  History history;
  Resources resources;
  /// The longest that an attempt may take, if the step says.
  std::optional<Duration> longest_run;
  /// On the target that the attempt went to. While the trial waits, on the first of `targets`.
  std::shared_ptr<const Constraints> constraints;
  /// In order of preference. Empty if the step names only one.
  std::vector<Destination> targets;
  /// The engine only carries these. The first three are encoded.
  std::string params;
  std::string origin;
  std::string training;
  double progress = 0;
  /// On the same target as `constraints`. Null in a simulation.
  std::shared_ptr<const StepOnTarget> step;

  AttemptId attempt() const { return {trial, history.attempts + 1}; }

  void send_to(const Destination& destination);

  /// Null if it may not go there.
  const Constraints* constraints_on(std::string_view target) const;
};

using SharedTicket = std::shared_ptr<const Ticket>;

/// The ticket as it is on each of its targets, in their order.
std::vector<SharedTicket> on_each_target(const SharedTicket& ticket);
/// Or on one of them.
SharedTicket on_target(const SharedTicket& ticket, std::string_view target);

/// Whether an offer to one would be the offer to the other.
bool asks_the_same(const Ticket& one, const Ticket& other);

}  // namespace sweepq

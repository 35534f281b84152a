#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "engine/backlog.h"
#include "engine/capacity.h"
#include "engine/fair_share.h"
#include "engine/messages.h"

namespace sweepq {

struct ExperimentState {
  ExperimentSet settings;
  Backlog backlog;
  Standing standing;
  int live_attempts = 0;
  /// Those of them that run no more.
  int vacated_attempts = 0;
  /// Of the attempts that have ended by themselves. It stands in for a trial's unstated length.
  Duration longest_seen{};
  /// One for each kind of trial that a target will not take, as it is on that target.
  std::vector<SharedTicket> denied;
  /// By target, as RentalSet said.
  std::map<std::string, int> rentals;
  /// What a trial has succeeded without, while none has reported it. Empty once one has.
  std::optional<std::string> missing_metric;

  /// A search then starts no trial, and ends unless a running one reports its objective.
  bool is_blind() const {
    return missing_metric && !missing_metric->empty() && !backlog.waiters().empty() &&
           backlog.waiters().front().ticket->constraints->needed_metric == missing_metric;
  }
  bool is_halted() const {
    return (settings.max_failures && settings.failures >= settings.max_failures) ||
           (is_blind() && live_attempts == 0);
  }
  int running_attempts() const { return live_attempts - vacated_attempts; }
  bool is_at_its_cap() const {
    return (settings.max_parallel && running_attempts() >= settings.max_parallel) || is_blind();
  }
};

struct LiveAttempt {
  SharedTicket ticket;
  Booking booking;
  double share = 0;
  /// Of its Launch. Zero if it was adopted.
  Serial serial{};
  bool is_accepted = false;
  bool is_stopping = false;
  /// A policy has asked for its GPUs back.
  bool is_preempted = false;
  /// A policy has put another attempt on its GPUs.
  bool was_paired = false;
  /// When the last Launch or Stop went out.
  TimePoint told;
  TimePoint since;
  /// Set once it has given back all that it held.
  std::optional<std::vector<GpuGrant>> vacated_gpus;
  /// The store wants its ticket back.
  bool is_recalled = false;
  /// While it waits in a queue.
  std::optional<TimePoint> pending_since;
  /// When the queue was asked to give it up for a better place.
  std::optional<TimePoint> pulled_at;
};

struct TargetPause {
  TimePoint since;
  Duration length{};
  std::string reason;
};

/// The trial that resources are being kept idle for. It goes first until it starts.
struct Saver {
  ExperimentId experiment{};
  TrialId trial{};
};

/// All that the engine knows. None of it is stored: a new engine is told it again.
struct EngineState {
  Capacity capacity;
  std::map<ExperimentId, ExperimentState> experiments;
  std::map<TrialId, LiveAttempt> live;
  std::set<std::string> elastic_targets;
  std::map<std::string, TargetPause> paused_targets;
  std::map<std::string, Question> measurements;  // By host.
  std::optional<std::string> pause;
  std::optional<Saver> saver;
  Serial last_serial{};
  /// For the caller to take.
  std::vector<Action> actions;
  std::optional<TimePoint> wake_at;

  void wake_by(TimePoint time) { wake_at = std::min(wake_at.value_or(time), time); }

  /// Null if its trial has ended, or has gone on to another attempt.
  const LiveAttempt* find_live(AttemptId attempt) const {
    const auto found = live.find(attempt.trial);
    const bool is_current = found != live.end() && found->second.ticket->attempt() == attempt;
    return is_current ? &found->second : nullptr;
  }
  LiveAttempt* find_live(AttemptId attempt) {
    return std::as_const(*this).find_live(attempt) != nullptr ? &live.at(attempt.trial) : nullptr;
  }

  /// Books the attempt's resources.
  LiveAttempt& add_live(const SharedTicket& ticket, Booking booking, TimePoint now);
};

/// How long an answer from a target may take before the question is put again.
inline constexpr Duration answer_time = 90s;

/// Also true if the clock has been set back to before `since`.
inline bool has_passed(Duration length, TimePoint since, TimePoint now) {
  return now < since || now - since >= length;
}

}  // namespace sweepq

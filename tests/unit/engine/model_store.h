#pragma once

#include <map>
#include <vector>

#include "plans.h"

namespace sweepq {

/// What store/tickets.cpp does, in memory. Each change returns what the engine is to be told.
class ModelStore {
 public:
  struct Row {
    Ticket ticket;
    TrialState state = TrialState::waiting;
    bool is_held = false;
    bool is_stop_wanted = false;
    /// Zero unless it was put off.
    TimePoint due;
    /// By the user or by `max_failures`, at any time.
    bool was_given_up = false;
  };

  std::vector<Event> submit(const ExperimentPlan& plan);
  std::vector<Event> stop(TrialId trial);
  std::vector<Event> retry(ExperimentId experiment);

  std::vector<Event> apply(const FetchTickets& fetch, TimePoint now);
  std::vector<Event> apply(const RecordLaunch& launch, TimePoint now);
  std::vector<Event> apply(const RecordVerdict& record, TimePoint now);
  std::vector<Event> apply(const HaltExperiment& halt, TimePoint now);

  /// All that a new engine is told, but for the attempts to adopt.
  std::vector<Event> inheritance() const;

  const std::map<TrialId, Row>& rows() const { return rows_; }

 private:
  void announce(ExperimentId experiment, std::vector<Event>& events) const;
  Row& held_row(const Ticket& ticket);

  std::map<ExperimentId, ExperimentSet> experiments_;
  std::map<TrialId, Row> rows_;
};

}  // namespace sweepq

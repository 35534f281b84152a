#pragma once

#include "base/workspace.h"
#include "catalog/catalog.h"
#include "client/api.h"
#include "store/database.h"

namespace sweepq {

/// The store, with what is needed to make sense of it. For one thread at a time.
struct StoreSession {
  Workspace workspace;
  std::unique_ptr<Database> db;
  Catalog catalog{workspace};
};

// What the store alone can say. A controller adds what it knows of live attempts.

StatusReply status_of(std::span<const ExperimentRow> experiments);

/// Metrics that were added since a trial ran are read from its logs, and remembered.
ResultsReply answer(StoreSession& session, const ResultsRequest& request);

StatesReply answer(StoreSession& session, const StatesRequest& request);
MembersReply answer(StoreSession& session, const MembersRequest& request);
CodeReply answer(StoreSession& session, const CodeRequest& request);
TrialReply answer(StoreSession& session, const TrialRequest& request);
AttemptsReply answer(StoreSession& session, const AttemptsRequest& request);

/// A request that the store can answer by itself.
template <class Question>
concept StoreQuestion =
    requires(StoreSession& session, const Question& question) { answer(session, question); };

/// Reads the metrics of a step's finished trials again, where the step now asks for others.
void refresh_step(StoreSession& session, const ExperimentRow& step);

/// With no controller, records the attempts that have ended since the last one died.
void collect_ended_attempts(StoreSession& session);

}  // namespace sweepq

#include "controller/service.h"

#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "catalog/retry_variables.h"
#include "client/outlook.h"
#include "spec/parcel.h"
#include "spec/render_mounts.h"
#include "spec/secrets.h"
#include "store/edits.h"
#include "store/queries.h"
#include "store/schema.h"
#include "targets/config_files.h"
#include "targets/kind.h"

namespace sweepq {
namespace {

StoreThread::Failure failure_to(const Responder& respond) {
  return [respond](const std::string& message) { respond(encode_error(message)); };
}

/// The reply is encoded here, off the loop.
Task reply_to(const Responder& respond, const Reply& reply) {
  return [respond, line = encode_reply(reply)] { respond(line); };
}

/// A pipeline has a row for each step.
void add_once(std::vector<std::string>& names, const std::string& name) {
  if (!is_among(name, names)) {
    names.push_back(name);
  }
}

void discard_what_trials_share(const Workspace& workspace) {
  const Path& root = workspace.root();
  for (const Path& folder :
       {workspace.snapshots(), workspace.diffs(), workspace.packages(), workspace.stand_ins(),
        workspace.file_owners(), archives_in_workspace(root), container_home_in_workspace(root),
        parcels_in_workspace(root)}) {
    workspace.move_to_trash(folder);
  }
  std::error_code absent;
  fs::resize_file(workspace.controller_log(), 0, absent);
}

}  // namespace

Service::Service(EventLoop& loop, Workspace workspace, const Ownership& ownership, Task on_change)
    : loop_(loop),
      workspace_(std::move(workspace)),
      on_change_(std::move(on_change)),
      scheduler_(loop, workspace_, ownership, [this] { announce_change(); }, on_change_) {
  for (const ExperimentRow& experiment : scheduler_.experiments()) {
    if (experiment.is_active()) {
      interrupted_.push_back(experiment.name);
    }
  }
  notifier_.emplace(loop, workspace_, scheduler_.experiments(), scheduler_.news(),
                    [this](const std::string& problem) { after_notify(problem); });
}

template <StoreQuestion Question>
void Service::handle(const Question& request, const Responder& respond) {
  scheduler_.store().read(
      [request, respond](StoreSession& session) {
        return reply_to(respond, answer(session, request));
      },
      failure_to(respond));
}

void Service::serve(const Request& request, const Responder& respond) {
  std::visit([&](const auto& specific) { this->handle(specific, respond); }, request);
}

StatusReply Service::status() const {
  StatusReply reply = status_of(scheduler_.experiments());
  reply.running = scheduler_.live_attempts();
  reply.trouble = scheduler_.trouble();
  reply.policy = scheduler_.policy();
  if (scheduler_.is_awake()) {
    reply.controller = {::getpid(), this_host()};
  }
  for (const ExperimentRow& step : scheduler_.experiments()) {
    ExperimentView& view = *std::ranges::find(reply.experiments, step.name, &ExperimentView::name);
    if (view.waiting_for.empty()) {
      view.waiting_for = scheduler_.why_waiting(step, std::nullopt);
    }
    if (step.counts.pending() > 0) {
      view.forecast = scheduler_.forecaster().forecast_of({&step.name, 1});
    }
  }
  return reply;
}

void Service::handle(const StatusRequest& /*request*/, const Responder& respond) const {
  respond(encode_reply(status()));
}

void Service::handle(const ResultsRequest& request, const Responder& respond) {
  const auto read = [this, request, respond](StoreSession& session) -> Task {
    return [this, respond, reply = answer(session, request)]() mutable {
      for (TrialRow& row : reply.trials) {
        scheduler_.add_live_metrics(row);
      }
      loop_.in_background([reply = std::move(reply)] { return encode_reply(reply); }, respond);
    };
  };
  scheduler_.store().read(read, failure_to(respond));
}

void Service::handle(const TrialRequest& request, const Responder& respond) {
  const auto read = [this, request, respond](StoreSession& session) -> Task {
    return [this, respond, reply = answer(session, request)]() mutable {
      scheduler_.add_live_metrics(reply.row);
      for (const ExperimentRow& experiment : scheduler_.experiments()) {
        if (is_pending(reply.row.state) && !reply.due && !reply.row.is_withheld &&
            reply.waiting_for.empty() && is_among(experiment.name, reply.experiments) &&
            (reply.step.empty() || reply.step == experiment.step)) {
          reply.waiting_for = scheduler_.why_waiting(experiment, reply.row.trial);
        }
      }
      respond(encode_reply(reply));
    };
  };
  scheduler_.store().read(read, failure_to(respond));
}

void Service::handle(const OutlookRequest& /*request*/, const Responder& respond) {
  OutlookReply reply{.running = scheduler_.live_attempts(),
                     .targets = scheduler_.forecaster().targets()};
  const auto read = [reply, respond](StoreSession& session) mutable {
    reply.steps = read_step_outlooks(session, reply.running);
    return reply_to(respond, reply);
  };
  scheduler_.store().read(read, failure_to(respond));
}

void Service::handle(const SubmitRequest& request, const Responder& respond) {
  const auto has_token = [](const DefinitionRow& row) {
    return parse_trial_id(row.token).has_value();
  };
  if (request.definitions.empty() || !std::ranges::all_of(request.definitions, has_token)) {
    throw Error("a submission needs definitions, each with a token of sixteen hexadecimal digits");
  }
  const Variables variables = meet(request.caller);
  const auto edit = [this, request, variables, respond, usual = usual_notify_](
                        StoreSession& session, Changes& changes) -> Task {
    session.catalog.restore_environments(*session.db, variables);
    Submission submission{.force = request.force};
    Notification notification;
    for (const DefinitionRow& row : request.definitions) {
      const Definition definition = decode_definition(row.document);
      submission.file = definition.file;
      submission.steps.push_back({row, read_with_target(definition)});
      notification = notification_for(definition, submission.steps.back().experiment.name,
                                      row.token, usual, session.workspace);
      const Variables kept = without_secrets(variables, row.document);
      session.catalog.save_environment(row.token, kept);
      submission.steps.back().definition.variables = checksums_of(kept, row.token);
    }
    const Receipt receipt = submit(*session.db, session.workspace, submission, changes);
    return [this, respond, receipt, notification, variables] {
      notifier_->keep(notification, variables);
      scheduler_.wake();
      // Behind the first fetch, so that the trials are in the running when the client hears.
      scheduler_.store().read([=](StoreSession& /*session*/) { return reply_to(respond, receipt); },
                              failure_to(respond));
    };
  };
  scheduler_.store().edit(edit, failure_to(respond));
}

void Service::handle(const ResumeRequest& request, const Responder& respond) {
  const Variables variables = meet(request.caller);
  const auto edit = [this, variables, respond](StoreSession& session,
                                               Changes& /*changes*/) -> Task {
    session.catalog.restore_environments(*session.db, variables);
    return [this, respond] {
      EditReply reply;
      for (const ExperimentRow& experiment : scheduler_.experiments()) {
        if (experiment.is_active() || is_among(experiment.name, interrupted_)) {
          add_once(reply.experiments, experiment.name);
        }
      }
      interrupted_.clear();
      scheduler_.wake();
      respond(encode_reply(reply));
    };
  };
  scheduler_.store().edit(edit, failure_to(respond));
}

void Service::handle(const StopRequest& request, const Responder& respond) {
  const auto edit = [this, request, respond](StoreSession& session, Changes& changes) -> Task {
    EditResult result;
    try {
      result = stop(*session.db, select(*session.db, request.names), changes);
    } catch (const StoreError& error) {
      if (changes.recalls.empty()) {
        throw;
      }
      // The recalls go out all the same, since it may be those trials that fill the disk.
      const std::string message =
          "the running trials are being stopped, but those that wait need another `sweepq stop`: ";
      return [respond, line = encode_error(message + error.what())] { respond(line); };
    }
    if (!request.wait) {
      return reply_to(respond, EditReply{.trials = result.trials});
    }
    const auto read_notes = [result, respond](StoreSession& later) -> Task {
      return reply_to(respond, EditReply{.trials = result.trials,
                                         .notes = notes_on_stopped(*later.db, result.recalled)});
    };
    const Task reply = [this, read_notes, respond] {
      scheduler_.store().read(read_notes, failure_to(respond));
    };
    return [this, result, reply, respond] { when_handed_back(result.recalled, reply, respond); };
  };
  scheduler_.store().edit(edit, failure_to(respond));
}

void Service::handle(const RetryRequest& request, const Responder& respond) {
  const Variables variables = meet(request.caller);
  const auto edit = [this, request, variables, respond, usual = usual_notify_](
                        StoreSession& session, Changes& changes) -> Task {
    Database& db = *session.db;
    const Selection selection = select(db, request.names);
    EditReply reply;
    const auto renew = [&](const std::vector<DefinitionId>& definitions) {
      reply.changed_variables =
          session.catalog.renew_environments(db, definitions, variables, request.borrows_variables);
    };
    reply.trials = retry(db, selection, request.stopped_too, changes, renew).trials;
    if (selection.experiments.empty()) {
      reply.named_trials = selection.trials;
    }
    session.catalog.restore_environments(db, variables);
    std::vector<Notification> notifications;
    for (const ExperimentRow& step : list_experiments(db)) {
      if (std::ranges::count(changes.asked_for, step.settings.experiment) == 0) {
        continue;
      }
      add_once(reply.experiments, step.name);
      if (reply.trials > 0 && step.is_active() && !step.is_removed) {
        const DefinitionRow row = read_definition(db, step.definition);
        notifications.push_back(notification_for(decode_definition(row.document), step.name,
                                                 row.token, usual, session.workspace));
      }
    }
    return [this, respond, reply, notifications, variables] {
      for (const Notification& notification : notifications) {
        notifier_->keep(notification, variables);
      }
      if (reply.trials > 0) {
        scheduler_.wake();
      }
      respond(encode_reply(reply));
    };
  };
  scheduler_.store().edit(edit, failure_to(respond));
}

void Service::handle(const CleanRequest& request, const Responder& respond) {
  const auto edit = [this, request, respond](StoreSession& session, Changes& /*changes*/) -> Task {
    Database& db = *session.db;
    const Selection selection = select(db, request.names, /*to_delete=*/true);
    const std::vector<ExperimentRow> before = list_experiments(db);
    EditReply reply{.trials = clean(db, selection, request.only_count).trials};
    if (request.only_count) {
      return reply_to(respond, reply);
    }
    for (const ExperimentRow& experiment : before) {
      if (std::ranges::count(selection.experiments, experiment.settings.experiment) > 0) {
        session.workspace.move_to_trash(session.workspace.snapshots(experiment.name));
        add_once(reply.experiments, experiment.name);
      }
    }
    if (selection.is_everything) {
      discard_what_trials_share(session.workspace);
    }
    // A spec may hold secrets. The trash goes first, since rewriting the store takes room.
    const bool deletes_specs = selection.is_everything || !selection.experiments.empty();
    const auto erase = [reply, respond, deletes_specs](StoreSession& later, Changes& /*changes*/) {
      if (deletes_specs) {
        erase_deleted_data(*later.db);
      }
      return reply_to(respond, reply);
    };
    return [this, erase, respond] {
      when_trash_is_empty(
          [this, erase, respond] { scheduler_.store().edit(erase, failure_to(respond)); });
    };
  };
  scheduler_.store().edit(edit, failure_to(respond));
}

void Service::handle(const ProgressRequest& request, const Responder& respond) {
  if (request.cursor.controller == ::getpid() && request.cursor.changes == changes_) {
    park([this, request, respond] { report_progress(request, respond); }, request.patience);
  } else {
    report_progress(request, respond);
  }
}

Variables Service::meet(const Caller& caller) {
  Variables variables = Variables::decode(hex_to_bytes(caller.environment));
  const Config config = load_config({caller.config_files.begin(), caller.config_files.end()});
  scheduler_.configure(config, variables);
  usual_notify_ = config.notify;
  notifier_->lend_variables(variables);
  return variables;
}

void Service::report_progress(const ProgressRequest& request, const Responder& respond) {
  if (scheduler_.is_store_damaged()) {
    respond(encode_error(scheduler_.trouble()));  // Or the client would wait for good.
    return;
  }
  ProgressReply reply{.cursor = {::getpid(), changes_},
                      .is_awake = scheduler_.is_awake(),
                      .running = scheduler_.live_attempts(),
                      .trouble = scheduler_.trouble()};
  reply.forecast = scheduler_.forecaster().forecast_of(request.experiments);
  std::vector<ExperimentId> followed;
  for (const ExperimentRow& experiment : scheduler_.experiments()) {
    if (is_among(experiment.name, request.experiments)) {
      followed.push_back(experiment.settings.experiment);
      reply.counts += experiment.counts;
      if (reply.waiting_for.empty()) {
        reply.waiting_for = scheduler_.why_waiting(experiment, std::nullopt);
      }
    }
  }
  const std::int64_t heard = request.cursor.controller == ::getpid() ? request.cursor.news : 0;
  const auto send = [this, respond, heard,
                     experiments = request.experiments](ProgressReply& counted) {
    // Read last, so that no trial is counted as ended before its news.
    counted.news = scheduler_.news().since(heard, experiments);
    counted.cursor.news = scheduler_.news().cursor();
    counted.is_finished = counted.counts.pending() == 0 && !scheduler_.is_tidying();
    respond(encode_reply(counted));
  };
  if (request.trials.empty()) {
    send(reply);
    return;
  }
  const auto count = [reply, followed, trials = request.trials,
                      send](StoreSession& session) mutable -> Task {
    reply.counts = {};
    for (const ExperimentId experiment : followed) {
      reply.counts += count_trials(*session.db, experiment, trials);
    }
    return [reply, send]() mutable { send(reply); };
  };
  scheduler_.store().read(count, failure_to(respond));
}

void Service::when_handed_back(std::vector<TrialId> trials, Task then, const Responder& respond) {
  const auto read = [this, trials = std::move(trials), then = std::move(then),
                     respond](StoreSession& session) mutable -> Task {
    std::erase_if(trials, [&](TrialId trial) { return !is_held(*session.db, trial); });
    return [this, trials, then, respond] {
      if (trials.empty() && !scheduler_.is_tidying()) {
        then();
      } else {
        park([this, trials, then, respond] { when_handed_back(trials, then, respond); }, 1s);
      }
    };
  };
  scheduler_.store().read(read, failure_to(respond));
}

void Service::when_trash_is_empty(Task then) {
  if (is_emptying_trash_) {
    park([this, then = std::move(then)] { when_trash_is_empty(then); }, 1s);
  } else {
    then();
  }
}

void Service::empty_trash() {
  if (is_emptying_trash_ || !workspace_.has_trash()) {
    return;
  }
  is_emptying_trash_ = true;
  loop_.in_background([workspace = workspace_] { return workspace.empty_trash(); },
                      [this](bool emptied) {
                        is_emptying_trash_ = false;
                        if (emptied) {
                          announce_change();
                        } else {
                          on_change_();
                        }
                      });
}

void Service::after_notify(const std::string& problem) {
  if (!problem.empty()) {
    try_append(workspace_.controller_log(), problem + '\n');
    scheduler_.news().notice(problem);
  }
  on_change_();
}

void Service::park(Task resume, Duration patience) {
  const auto parked = parked_.insert(parked_.end(), {std::move(resume)});
  parked->timer = std::make_unique<Timer>(loop_, [this, parked] {
    const Task task = std::move(parked->resume);
    parked_.erase(parked);
    task();
  });
  parked->timer->set(patience);
}

void Service::announce_change() {
  ++changes_;
  if (notifier_) {
    notifier_->review();
  }
  empty_trash();
  for (const Parked& parked : parked_) {
    parked.timer->set(0ms);
  }
  on_change_();
}

}  // namespace sweepq

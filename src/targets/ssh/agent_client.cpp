#include "targets/ssh/agent_client.h"

#include <algorithm>

#include <fmt/format.h>

#include "targets/agent/launch_record.h"

namespace sweepq::remote {
namespace {

/// How long `stop` waits for a machine that cannot be reached.
constexpr Duration patience_of_stop = 5s;

/// A trial that is to go on may well do so there, and a later step may want what it has made.
bool is_worth_keeping_there(const Job& job, const Outcome& outcome) {
  return outcome.cause == Cause::preemption || outcome.cause == Cause::time_limit ||
         job.context->step().name != Step().name;
}

}  // namespace

AgentClient::AgentClient(EventLoop& loop, std::string target, const StepContext& context,
                         TargetListener& listener, Hooks hooks)
    : loop_(loop),
      target_(std::move(target)),
      workspace_(context.workspace),
      rules_(remote_rules_of(context)),
      folder_(rules_->folder),
      variables_(context.variables),
      listener_(listener),
      hooks_(std::move(hooks)),
      timer_(loop, [this] { advance(); }) {}

void AgentClient::connect(const SshHost& host) {
  host_ = host;
  if (link_) {
    link_->set_route(route());
    return;
  }
  const Link::Manners manners{.patience = std::clamp<Duration>(rules_->lost_after, 10s, 30s),
                              .longest_stall = std::max<Duration>(rules_->lost_after, 10s),
                              .is_booting = !host.is_shared};
  LinkListener& self = *this;
  link_.emplace(loop_, workspace_, target_ + '\n' + host.name, route(), manners, self);
}

void AgentClient::update(const StepContext& context) {
  rules_ = remote_rules_of(context);
  variables_ = context.variables;
  use_folder(attempts_.empty() ? rules_->folder : folder_);
  if (folder_ != rules_->folder) {
    tell("its `folder` stays as it was, until a run that finds no trial there");
  }
}

void AgentClient::use_folder(const std::string& folder) {
  folder_ = folder;
  if (link_) {
    link_->set_route(route());
  }
}

void AgentClient::launch(const Job& job) {
  attempts_.try_emplace(job.attempt, Attempt{job});
  timer_.set(0ms);
}

std::optional<Placement> AgentClient::adopt(const Job& job) {
  const std::optional<LaunchRecord> launch_record = read_launch_record(job);
  if (!launch_record) {
    return std::nullopt;
  }
  use_folder(launch_record->folder);
  Attempt& attempt = attempts_[job.attempt] = {
      .job = job, .stage = Stage::sent, .is_running = !launch_record->placement.host.empty()};
  if (const std::optional<Outcome> outcome = home_folder_of(job).read_exit()) {
    attempt.ended = {job.attempt, *outcome};
  } else if (const std::optional<Outcome> unfetched = read_unfetched(job)) {
    attempt.ended = {job.attempt, *unfetched, /*has_files=*/true};
    attempt.is_set_aside = true;
  }
  note_use_of(*job.context);
  timer_.set(0ms);
  return launch_record->placement;
}

std::string AgentClient::why_waiting(AttemptId attempt) const {
  const auto found = attempts_.find(attempt);
  if (!is_ready_ || found == attempts_.end()) {
    return why_no_host();
  }
  return found->second.stage < Stage::sent ? "its files are being sent" : found->second.waits_for;
}

void AgentClient::measure(const std::string& host, const std::function<void(HostReading)>& done) {
  if (is_ready_ && host == host_.name) {
    measurements_.push_back(done);
    link_->send(Measure{});
  }
}

void AgentClient::await_gpus(const std::string& host, const std::vector<std::string>& uuids) {
  if (is_ready_ && host == host_.name) {
    link_->send(AwaitGpus{uuids});
  }
}

void AgentClient::want_hosts(const Job& job, int trials) {
  want_ = {job, trials};
  is_want_sent_ = false;
  timer_.set(0ms);
}

std::string AgentClient::why_no_host() const {
  if (is_ready_) {
    return why_no_allocation_;
  }
  if (const std::string progress = link_ ? link_->describe_opening() : ""; !progress.empty()) {
    return fmt::format("connecting to {}: {}", host_.name, progress);
  }
  return problem_.empty() ? "connecting to " + host_.name
                          : fmt::format("{} cannot be reached: {}", host_.name, problem_);
}

void AgentClient::tidy_up() {
  if (takes_requests() && attempts_.empty() && std::exchange(needs_tidying_, false)) {
    is_tidying_ = true;
    want_.reset();
    defined_.clear();
    // Behind the deliveries that are under way.
    link_->deliver({[](FileSync& file_sync) { file_sync.forget_what_was_sent(); },
                    [this](const Problem& /*trouble*/) { link_->send(Tidy{}); }});
  }
}

void AgentClient::give_up(AttemptId attempt, Cause cause, const std::string& detail) {
  const auto entry = attempts_.extract(attempt);
  if (!entry) {
    return;
  }
  if (link_) {
    link_->reset(detail);  // So that the next agent hears which attempts still count.
  }
  if (entry.mapped().stage < Stage::sent) {
    listener_.refused(attempt, detail, 0ms);
  } else {
    listener_.ended(attempt, {.cause = cause,
                              .started = entry.mapped().launched,
                              .ended = wall_time(),
                              .detail = detail});
  }
}

std::vector<AttemptId> AgentClient::list_attempts() const {
  std::vector<AttemptId> ids;
  for (const auto& [id, attempt] : attempts_) {
    ids.push_back(id);
  }
  return ids;
}

Duration AgentClient::longest_stay() const {
  Duration longest{};
  for (const auto& [id, attempt] : attempts_) {
    longest = std::max(longest, wall_time() - attempt.launched);
  }
  return longest;
}

void AgentClient::request_stop(AttemptId attempt, StopRequest::Kind kind) {
  Attempt* found = find(attempt);
  if (found == nullptr || found->stop_request > kind) {
    return;
  }
  if (std::exchange(found->stop_request, kind) != kind) {
    found->since_stop_request.restart();
  }
  if (is_ready_ && found->stage >= Stage::sent) {
    link_->send(StopRequest{kind, attempt});
  }
  timer_.set(0ms);
}

void AgentClient::advance() {
  // The listener may add attempts or end them all.
  for (const AttemptId id : list_attempts()) {
    if (Attempt* attempt = find(id)) {
      advance(*attempt);
    }
  }
  if (want_ && takes_requests()) {
    send_want();
  }
  if (!attempts_.empty() || want_) {
    timer_.set_unless_pending(std::min<Duration>(rules_->sync_every, 1s));
  }
}

void AgentClient::advance(Attempt& attempt) {
  const AttemptId id = attempt.job.attempt;
  if (attempt.stage < Stage::sent && attempt.stop_request) {
    refuse(id, "", 0ms);
  } else if (attempt.stage == Stage::unsent) {
    // Only a queue has nothing better to do with it than to wait.
    if (!is_ready_ && !attempt.job.placement.host.empty()) {
      refuse(id, why_no_host(), 0ms);
    } else if (takes_requests()) {
      prepare(attempt);
    }
  } else if (attempt.stage >= Stage::sent) {
    advance_sent(attempt);
  }
}

void AgentClient::advance_sent(Attempt& attempt) {
  const AttemptId id = attempt.job.attempt;
  const bool is_out_of_reach = !is_ready_ && !problem_.empty() &&
                               attempt.stop_request == StopRequest::Kind::stop &&
                               attempt.since_stop_request.elapsed() > patience_of_stop;
  if (attempt.stage == Stage::being_fetched) {
    vacate_if_slow(attempt);
  } else if (attempt.ended && !attempt.ended->has_files) {
    finish(id, attempt.ended->outcome);
  } else if (attempt.ended && attempt.may_put_off_fetch &&
             (attempt.failed_fetches > 0 || is_out_of_reach)) {
    leave_files(attempt);
  } else if (is_ready_ && is_due(attempt)) {
    fetch(attempt);
    vacate_if_slow(attempt);
  } else if (is_out_of_reach && !attempt.ended) {
    finish(id, {.cause = Cause::loss,
                .started = attempt.launched,
                .ended = wall_time(),
                .detail = host_.name + " cannot be reached, and will end it when it is"});
    link_->reset(problem_);
  }
}

void AgentClient::prepare(Attempt& attempt) {
  const Job& job = attempt.job;
  const TrialId trial = job.attempt.trial;
  const bool has_empty_folder = list_folder(workspace_.trial_dir(trial)).empty();
  std::vector<TrialId> inputs = inputs_of(job);
  // One that is running there has the newer files.
  std::erase_if(inputs, [this](TrialId input) {
    const auto next = attempts_.lower_bound({input, 0});
    return next != attempts_.end() && next->first.trial == input;
  });
  if (has_empty_folder && inputs.empty() && discards_under_way_ == 0 &&
      defined_.contains(job.context->token)) {
    start(attempt, has_empty_folder);
    return;
  }
  const auto send = [=, snapshot = snapshot_of(*job.context)](FileSync& file_sync) {
    file_sync.send_snapshot(snapshot);
    for (const TrialId input : inputs) {
      file_sync.send_input(input);
    }
    if (!has_empty_folder) {
      file_sync.send_trial(trial);
    }
  };
  attempt.stage = Stage::being_prepared;
  attempt.preparation = ++preparations_;
  attempt.meter = std::make_shared<TransferMeter>();
  const auto when_sent = [this, id = job.attempt, preparation = attempt.preparation,
                          has_empty_folder](const Problem& trouble) {
    Attempt* prepared = find(id);
    if (prepared == nullptr || prepared->preparation != preparation || prepared->stop_request) {
      return;
    }
    if (trouble) {
      refuse(id, "its files could not be sent: " + *trouble, 1s);
    } else {
      start(*prepared, has_empty_folder);
    }
  };
  link_->deliver({send, when_sent, attempt.meter});
}

void AgentClient::start(Attempt& attempt, bool has_empty_folder) {
  try {
    write_launch_record(attempt.job, folder_);
  } catch (const SystemError& error) {
    refuse(attempt.job.attempt, error.what(), 1s);
    return;
  }
  attempt.stage = Stage::sent;
  attempt.is_running = !attempt.job.placement.host.empty();
  define(*attempt.job.context);
  LaunchRequest request = launch_request_of(attempt.job);
  request.time_left = host_.ends_at ? std::optional(*host_.ends_at - wall_time()) : std::nullopt;
  request.has_empty_folder = has_empty_folder;
  link_->send(request);
}

void AgentClient::send_want() {
  if (!listener_.has_trials_for(target_)) {
    want_.reset();
    link_->send(Want{});
    return;
  }
  if (std::exchange(is_want_sent_, true)) {
    return;
  }
  // An allocation starts in the work's folder, so that has to be there.
  const auto& [job, trials] = want_.value();
  const auto send = [snapshot = snapshot_of(*job.context)](FileSync& file_sync) {
    file_sync.send_snapshot(snapshot);
  };
  const auto when_sent = [this, wanting = job, count = trials](const Problem& trouble) {
    if (trouble) {
      link_->reset("the code could not be sent: " + *trouble);
    } else if (takes_requests() && want_) {
      define(*wanting.context);
      link_->send(Want{launch_request_of(wanting), count});
    }
  };
  link_->deliver({send, when_sent});
}

void AgentClient::define(const StepContext& context) {
  if (defined_.insert(context.token).second) {
    link_->send(define_of(context, remote_rules_of(context)->forward_env));
  }
  note_use_of(context);
}

void AgentClient::note_use_of(const StepContext& context) {
  needs_tidying_ = true;
  if (const std::optional<Path> snapshot = snapshot_of(context)) {
    snapshots_.insert(*snapshot);
  }
}

void AgentClient::finish(AttemptId attempt, const Outcome& outcome) {
  try {
    const Job& job = attempts_.at(attempt).job;
    restore_launch_record(job, folder_);
    home_folder_of(job).write_exit(outcome);
  } catch (const SystemError& error) {
    listener_.notice(error.what());
    return;  // The host keeps the result, and this is tried again.
  }
  const auto finished = attempts_.extract(attempt);
  const bool is_set_aside = finished.mapped().is_set_aside;
  if (link_ && !is_set_aside) {
    link_->send(Release{attempt, finished.mapped().fetch == Fetch::partial});
  }
  if (is_ready_ && finished.mapped().fetch == Fetch::whole &&
      (is_set_aside || !is_worth_keeping_there(finished.mapped().job, outcome))) {
    ++discards_under_way_;
    link_->deliver({[=](FileSync& file_sync) { file_sync.discard_trial(attempt, is_set_aside); },
                    [this](const Problem& /*trouble*/) { --discards_under_way_; }});
  }
  listener_.ended(attempt, outcome);
}

void AgentClient::refuse(AttemptId attempt, const std::string& reason, Duration pause) {
  const auto refused = attempts_.extract(attempt);
  remove_launch_record(refused.mapped().job);
  listener_.refused(attempt, reason, pause);
}

AgentClient::Attempt* AgentClient::find(AttemptId attempt) {
  const auto found = attempts_.find(attempt);
  return found == attempts_.end() ? nullptr : &found->second;
}

Route AgentClient::route() const {
  Route route = route_to(host_, *rules_, variables_);
  route.folder = folder_;
  return route;
}

}  // namespace sweepq::remote

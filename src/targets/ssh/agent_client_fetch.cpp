#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "targets/agent/launch_record.h"
#include "targets/ssh/agent_client.h"
#include "targets/ssh/remote_workspace.h"

// How an AgentClient brings a trial's folder home, and what it does if it cannot.

namespace sweepq::remote {
namespace {

/// Most fetches are over by then, and their trials' places are handed on in the usual order.
constexpr Duration quick_fetch = 200ms;
/// More results than this do not pile up on a host's disk.
constexpr int most_awaiting_fetch = 16;

}  // namespace

std::string AgentClient::describe_transfer(AttemptId attempt) const {
  const auto found = attempts_.find(attempt);
  if (found == attempts_.end()) {
    return {};
  }
  const Attempt& one = found->second;
  if (one.stage == Stage::being_prepared) {
    return fmt::format("its files are being sent to {} ({})", host_.name, one.meter->describe());
  }
  if (one.stage == Stage::being_fetched) {
    return fmt::format("its files are being fetched from {} ({})", host_.name,
                       one.meter->describe());
  }
  return one.ended && !one.fetch_trouble.empty()
             ? fmt::format("its files wait on {}: {}", host_.name, one.fetch_trouble)
             : "";
}

void AgentClient::put_off_fetch(AttemptId attempt) {
  if (Attempt* found = find(attempt)) {
    found->may_put_off_fetch = true;
    timer_.set(0ms);
  }
}

bool AgentClient::is_due(const Attempt& attempt) const {
  if (attempt.ended) {
    const Duration pause = std::min<Duration>(1s * (1 << std::min(attempt.failed_fetches, 5)), 30s);
    return !attempt.since_fetched || attempt.since_fetched->elapsed() > pause;
  }
  return attempt.is_running &&
         (attempt.since_fetched ? attempt.since_fetched->elapsed()
                                : wall_time() - attempt.launched) >= rules_->sync_every;
}

void AgentClient::vacate_if_slow(Attempt& attempt) {
  if (!attempt.ended || attempt.is_vacated || attempt.job.role.nodes > 1) {
    return;
  }
  if (attempt.since_ended.elapsed() < quick_fetch) {
    timer_.set(quick_fetch);
    return;
  }
  const auto vacated =
      std::ranges::count_if(attempts_, [](const auto& one) { return one.second.is_vacated; });
  const bool can_fetch = std::ranges::none_of(
      attempts_, [](const auto& one) { return one.second.failed_fetches > 0; });
  if (can_fetch && vacated < most_awaiting_fetch) {
    attempt.is_vacated = true;
    listener_.vacated(attempt.job.attempt);
  }
}

void AgentClient::fetch(Attempt& attempt) {
  const auto missing = std::make_shared<std::vector<Path>>();
  const FileSync::Fetching how{.is_running = !attempt.ended,
                               .merges = attempt.job.role.nodes > 1,
                               .is_set_aside = attempt.is_set_aside};
  attempt.stage = Stage::being_fetched;
  attempt.meter = std::make_shared<TransferMeter>();
  const AttemptId id = attempt.job.attempt;
  link_->deliver({[=](FileSync& file_sync) { *missing = file_sync.fetch_trial(id, how); },
                  [this, id, how, missing](const Problem& problem) {
                    if (Attempt* fetched = find(id)) {
                      fetched->stage = Stage::sent;
                      note_fetch(*fetched, !how.is_running, problem, *missing);
                      advance(*fetched);
                    }
                  },
                  attempt.meter});
}

void AgentClient::note_fetch(Attempt& attempt, bool is_last, const Problem& problem,
                             const std::vector<Path>& missing) {
  if (is_last || !attempt.ended) {
    attempt.since_fetched.emplace();
  }
  const std::string trial = short_name(attempt.job.attempt.trial);
  if (problem) {
    tell(fmt::format("the folder of trial {} cannot be fetched yet: {}", trial, *problem));
    attempt.fetch_trouble = *problem;
    attempt.failed_fetches += is_last ? 1 : 0;
  }
  if (problem || !is_last) {
    return;
  }

  Ended& ended = attempt.ended.value();
  ended.has_files = false;
  attempt.fetch = missing.empty() ? Fetch::whole : Fetch::partial;
  if (attempt.is_set_aside && missing == std::vector{unfetched_path_of(attempt.job.attempt)}) {
    ended.outcome.cause = Cause::loss;
    ended.outcome.done = false;
    ended.outcome.detail = "its files were deleted on " + host_.name + " before they were fetched";
  } else if (!missing.empty()) {
    const std::string gap = fmt::format("could not be read, such as {}", missing.front().native());
    tell(fmt::format("{} of trial {} {}", count_of(std::ssize(missing), "file"), trial, gap));
    ended.outcome.detail =
        fmt::format("some of its files {}; see {}", gap, place_of_unfetched(attempt));
    // A later step would take the rest for the whole.
    if (attempt.job.context->step().name != Step().name && ended.outcome.exit_code == 0) {
      ended.outcome.exit_code.reset();
      ended.outcome.done = false;
    }
  }
}

/// The trial is stopped for now, and its next run only fetches its files.
void AgentClient::leave_files(Attempt& attempt) {
  const Job job = attempt.job;
  Outcome outcome = attempt.ended.value().outcome;
  const std::string why = attempt.fetch_trouble.empty() ? problem_ : attempt.fetch_trouble;
  // A rented host will not last, and a trial of several nodes has its files on all.
  if (!host_.is_shared || job.role.nodes > 1) {
    outcome.cause = Cause::loss;
    outcome.done = false;
    outcome.detail = fmt::format("its files could not be fetched from {}: {}", host_.name, why);
    attempt.fetch = Fetch::partial;
    finish(job.attempt, outcome);
    return;
  }

  outcome.cause = outcome.cause == Cause::stop ? Cause::preemption : outcome.cause;
  try {
    record_unfetched(job, outcome);
  } catch (const SystemError& error) {
    listener_.notice(error.what());
    return;
  }
  const std::string note = fmt::format(
      "its files are still in {}, since they could not be fetched ({}); `sweepq retry --stopped` "
      "or the next `run` fetches them",
      place_of_unfetched(attempt), why);
  if (link_ && !attempt.is_set_aside) {
    link_->send(Release{job.attempt, /*has_unfetched_files=*/true});
  }
  attempts_.erase(job.attempt);
  listener_.refused(job.attempt, note, 0ms);
}

std::string AgentClient::place_of_unfetched(const Attempt& attempt) const {
  const Path remote_workspace =
      Path(folder_) / "outposts" / (link_ ? link_->remote_workspace() : "");
  return host_.destination + ':' +
         (remote_workspace / unfetched_path_of(attempt.job.attempt)).native();
}

}  // namespace sweepq::remote

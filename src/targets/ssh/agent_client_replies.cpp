// What an AgentClient does on hearing from its link and its agent.

#include <fmt/format.h>

#include "targets/agent/launch_record.h"
#include "targets/ssh/agent_client.h"
#include "targets/ssh/output_feed.h"

namespace sweepq::remote {

void AgentClient::link_opened() {
  Attach attach{link_->remote_workspace(), target_};
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.stage == Stage::sent && !attempt.is_set_aside) {
      attach.attempts.push_back(received_in(home_folder_of(attempt.job), id));
    }
  }
  link_->send(attach);
}

void AgentClient::heard(const AgentReply& reply) {
  std::visit([this](const auto& specific) { this->on(specific); }, reply);
}

void AgentClient::link_closed(const std::string& problem) {
  problem_ = problem;
  if (std::exchange(is_ready_, false)) {
    since_change_.restart();
  } else if (!link_->is_booting()) {
    listener_.notice(why_no_host());
  }
  defined_.clear();
  measurements_.clear();
  discards_under_way_ = 0;
  is_want_sent_ = false;
  for (auto& [id, attempt] : attempts_) {
    if (attempt.stage == Stage::being_fetched && attempt.ended) {
      attempt.fetch_trouble = problem;
      ++attempt.failed_fetches;
    }
    attempt.stage = attempt.stage < Stage::sent ? Stage::unsent : Stage::sent;
  }
  timer_.set(0ms);
  for (const std::string& allocation : std::exchange(allocations_, {})) {
    listener_.host_left(allocation);
  }
  hooks_.cut_off();
  if (std::exchange(is_tidying_, false)) {
    listener_.became_quiet();
  }
}

void AgentClient::on(const Ready& reply) {
  is_ready_ = true;
  problem_.clear();
  since_change_.restart();
  remember_reading(workspace_, host_.name, reply.reading);
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.stop_request && attempt.stage == Stage::sent) {
      link_->send(StopRequest{*attempt.stop_request, id});
    }
  }
  timer_.set(0ms);
  hooks_.reached(reply.reading);
}

void AgentClient::on(const Measured& reply) {
  if (!measurements_.empty()) {
    const auto done = std::move(measurements_.front());
    measurements_.erase(measurements_.begin());
    done(reply.reading);
  }
}

void AgentClient::on(const Output& reply) {
  try {
    if (const Attempt* attempt = find(reply.attempt)) {
      if (reply.offset == 0) {  // As it is after the reset below, if the folder was deleted.
        restore_launch_record(attempt->job, folder_);
      }
      write_output(home_folder_of(attempt->job), reply);
    }
    link_->send(Acknowledge{std::ssize(reply.bytes) / 2});
  } catch (const SystemError& error) {
    link_->reset(error.what());  // The next agent sends it again.
  }
}

void AgentClient::on(const Ended& reply) {
  if (Attempt* attempt = find(reply.attempt); attempt != nullptr && reply.is_rejection) {
    remove_launch_record(attempt->job);
    attempts_.erase(reply.attempt);
    listener_.rejected(reply.attempt, reply.outcome);
  } else if (attempt != nullptr) {
    attempt->ended = reply;
    // It may have deleted all that was fetched while it ran.
    attempt->ended->has_files =
        reply.has_files || (reply.outcome.cause == Cause::exit &&
                            !list_folder(workspace_.trial_dir(reply.attempt.trial)).empty());
    attempt->since_fetched.reset();
    attempt->since_ended.restart();
    advance(*attempt);
  } else {
    link_->send(Release{reply.attempt});
  }
}

void AgentClient::on(const Tidied& reply) {
  std::vector<std::pair<Path, Path>> to_fetch;
  for (const Path snapshot : reply.written) {
    if (!snapshots_.contains(snapshot)) {
      continue;
    }
    Path place = Path(reply.remote_root) / snapshot;
    if (!host_.is_shared) {
      place = (workspace_.root() / snapshot).concat(".written") / Path(host_.name).filename();
      to_fetch.emplace_back(snapshot, place);
    }
    tell(fmt::format("what the trials wrote beside their code is in {}{}",
                     host_.is_shared ? host_.destination + ':' : "", place.native()));
  }
  snapshots_.clear();
  const auto fetch_all = [to_fetch](FileSync& file_sync) {
    for (const auto& [snapshot, place] : to_fetch) {
      file_sync.fetch_written(snapshot, place);
    }
  };
  const auto when_fetched = [this](const Problem& trouble) {
    if (trouble) {
      tell("what the trials wrote beside their code could not be fetched: " + *trouble);
    }
    is_tidying_ = false;
    timer_.set(0ms);
    listener_.became_quiet();
  };
  link_->deliver({fetch_all, when_fetched});
}

void AgentClient::on(const Waiting& reply) {
  if (!reply.attempt) {
    why_no_allocation_ = reply.reason;
  } else if (Attempt* attempt = find(*reply.attempt)) {
    attempt->waits_for = reply.reason;
  }
}

void AgentClient::on(const Moved& reply) {
  if (Attempt* attempt = find(reply.attempt)) {
    attempt->is_running = reply.is_running;
    if (reply.is_running && attempt->stop_request < StopRequest::Kind::preempt) {
      attempt->stop_request.reset();  // It came too late, and must not apply to a requeue.
    }
    listener_.moved(reply.attempt, reply.placement, reply.is_running);
  }
}

void AgentClient::on(const Refused& reply) {
  if (find(reply.attempt) != nullptr) {
    refuse(reply.attempt, reply.reason, reply.pause);
  }
}

void AgentClient::on(const Joined& reply) {
  allocations_.insert(reply.host);
  listener_.host_joined({reply.host, target_, reply.reading,
                         wall_time() + (reply.ends_at - reply.sent_at), reply.lifetime});
}

void AgentClient::on(const Left& reply) {
  allocations_.erase(reply.host);
  listener_.host_left(reply.host);
}

}  // namespace sweepq::remote

#include "controller/metric_follower.h"

#include "controller/catalog.h"

namespace sweepq {
namespace {

constexpr Duration period = 1s;

/// Quicker to read than to hand to another thread.
constexpr std::int64_t few_bytes = 65536;

}  // namespace

MetricFollower::MetricFollower(EventLoop& loop, Workspace workspace)
    : loop_(loop), workspace_(std::move(workspace)), timer_(loop, [this] { read_all(); }) {}

void MetricFollower::follow(const Ticket& ticket) {
  if (!followed_.contains(ticket.attempt())) {
    followed_[ticket.attempt()].reader = std::make_shared<MetricReader>(
        AttemptFolder(workspace_.attempt_dir(ticket.attempt())), workspace_.trial_dir(ticket.trial),
        assignment_of(ticket).finders);
    timer_.set_unless_pending(period);
  }
}

void MetricFollower::finish(AttemptId attempt, std::function<void(const Metrics&)> done) {
  Followed& followed = followed_.at(attempt);
  if (!followed.is_being_read && followed.reader->unread_bytes() <= few_bytes) {
    const std::shared_ptr<MetricReader> reader = followed.reader;
    followed_.erase(attempt);
    reader->read(/*has_ended=*/true);
    done(reader->latest());
    return;
  }
  followed.done = std::move(done);
  if (!followed.is_being_read) {
    read_in_background(attempt, followed);
  }
}

Metrics MetricFollower::latest(AttemptId attempt) const {
  const auto found = followed_.find(attempt);
  return found == followed_.end() ? Metrics{} : found->second.latest;
}

void MetricFollower::read_all() {
  for (auto& [attempt, followed] : followed_) {
    if (!followed.is_being_read && followed.reader->unread_bytes() != 0) {
      read_in_background(attempt, followed);
    }
  }
  if (!followed_.empty()) {
    timer_.set(period);
  }
}

void MetricFollower::read_in_background(AttemptId attempt, Followed& followed) {
  followed.is_being_read = true;
  const bool has_ended = followed.done != nullptr;
  const auto read = [reader = followed.reader, has_ended] {
    reader->read(has_ended);
    return reader->latest();
  };
  loop_.in_background(read, [this, attempt, reader = followed.reader, has_ended](Metrics metrics) {
    const auto found = followed_.find(attempt);
    if (found == followed_.end() || found->second.reader != reader) {
      return;
    }
    if (has_ended) {
      followed_.extract(found).mapped().done(metrics);
      return;
    }
    Followed& still = found->second;
    still.latest = std::move(metrics);
    still.is_being_read = false;
    if (still.done) {
      read_in_background(attempt, still);
    }
  });
}

}  // namespace sweepq

#include "controller/store_thread.h"

#include <algorithm>
#include <system_error>

#include "store/folder_moves.h"
#include "store/queries.h"

namespace sweepq {
namespace {

constexpr Duration batch_time = 150ms;
constexpr Duration retry_time = 500ms;

void note_trouble(StoreUpdate& update, const std::exception& error) {
  update.trouble = error.what();
  update.is_damaged = dynamic_cast<const DamagedStore*>(&error) != nullptr;
}

}  // namespace

StoreThread::StoreThread(EventLoop& loop, StoreSession session,
                         std::vector<ExperimentRow> experiments,
                         std::function<void(StoreUpdate)> on_update)
    : loop_(loop),
      on_update_(std::move(on_update)),
      experiments_(std::move(experiments)),
      flush_timer_(loop, [this] { send({}); }),
      session_(std::move(session)) {
  try {
    thread_ = std::thread([this] { serve(); });
  } catch (const std::system_error& error) {
    throw SystemError("start the controller's thread", error.code().value());
  }
}

StoreThread::~StoreThread() {
  flush();
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  delivery_added_.notify_one();
  thread_.join();
}

void StoreThread::record(Record record) {
  batch_.push_back(std::move(record));
  flush_timer_.set_unless_pending(batch_time);
}

void StoreThread::flush() {
  if (!batch_.empty()) {
    send({});
  }
}

void StoreThread::read(std::function<Task(StoreSession&)> read, Failure on_failure) {
  send({.job = [read = std::move(read)](StoreSession& session,
                                        Changes& /*none*/) { return read(session); },
        .on_failure = std::move(on_failure)});
}

void StoreThread::edit(std::function<Task(StoreSession&, Changes&)> edit, Failure on_failure) {
  send({.job = std::move(edit), .job_writes = true, .on_failure = std::move(on_failure)});
}

void StoreThread::send(Delivery delivery) {
  delivery.records = std::exchange(batch_, {});
  flush_timer_.cancel();
  ++jobs_under_way_;
  {
    const std::scoped_lock lock(mutex_);
    deliveries_.push_back(std::move(delivery));
  }
  delivery_added_.notify_one();
}

void StoreThread::serve() {
  while (true) {
    std::unique_lock lock(mutex_);
    delivery_added_.wait(lock, [this] { return is_closing_ || !deliveries_.empty(); });
    if (deliveries_.empty()) {
      return;
    }
    Delivery delivery = std::move(deliveries_.front());
    deliveries_.pop_front();
    lock.unlock();
    carry_out(delivery);
  }
}

void StoreThread::carry_out(Delivery& delivery) {
  std::ranges::move(delivery.records, std::back_inserter(unwritten_));
  const bool writes = !delivery.job || delivery.job_writes || !unwritten_.empty();
  StoreUpdate update;
  write_records(update);

  Task answer;
  if (delivery.job) {
    const Changes before = update.changes;
    try {
      answer = delivery.job(session_, update.changes);
    } catch (const std::exception& error) {
      update.changes = before;
      answer = [fail = delivery.on_failure, message = std::string(error.what())] { fail(message); };
    }
  }
  std::vector<ExperimentRow> experiments;
  try {
    if (writes) {
      experiments = list_experiments(*session_.db);
      const auto active = std::ranges::count_if(experiments, &ExperimentRow::is_active);
      update.has_written = true;
      update.has_any_ended = std::cmp_less(active, std::exchange(active_experiments_, active));
      if (update.has_any_ended || delivery.job_writes) {
        session_.catalog.delete_environments(*session_.db);
      }
    }
  } catch (const std::exception& error) {
    note_trouble(update, error);
  }
  follow_with_folders(update);

  loop_.post([this, update = std::move(update), answer = std::move(answer),
              experiments = std::move(experiments)]() mutable {
    --jobs_under_way_;
    if (update.has_written) {
      experiments_ = std::move(experiments);
    }
    if (update.trouble) {
      flush_timer_.set_unless_pending(retry_time);
    }
    on_update_(std::move(update));
    if (answer) {
      answer();
    }
  });
}

void StoreThread::write_records(StoreUpdate& update) {
  if (unwritten_.empty()) {
    return;
  }
  try {
    Transaction transaction(*session_.db);
    for (const Record& record : unwritten_) {
      record(session_, update);
    }
    transaction.commit();
    unwritten_.clear();
  } catch (const std::exception& error) {
    update = {};
    note_trouble(update, error);
  }
  follow_with_folders(update);  // Before a job reads a trial's logs.
}

void StoreThread::follow_with_folders(StoreUpdate& update) const {
  try {
    move_folders(*session_.db, session_.workspace);
  } catch (const std::exception& error) {
    update.trouble = error.what();
  }
}

}  // namespace sweepq

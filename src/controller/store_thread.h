#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/event_loop.h"
#include "client/answers.h"

namespace sweepq {

/// What the loop has to hear after the store's thread has done something.
struct StoreUpdate {
  Changes changes;
  std::vector<TicketsFetched> fetched;
  /// Tickets whose attempts have run, and left their files on a host.
  std::vector<SharedTicket> unfetched;
  /// Something was written, so `StoreThread::experiments` has been read again.
  bool has_written = false;
  /// Fewer of them are active than before.
  bool has_any_ended = false;
  /// Why records are waiting to be written.
  std::optional<std::string> trouble;
  bool is_damaged = false;
};

/// The store's thread. It does everything in the order in which it was asked, and answers on the
/// loop in that order.
class StoreThread {
 public:
  using Record = std::function<void(StoreSession&, StoreUpdate&)>;
  using Failure = std::function<void(const std::string& message)>;

  /// `experiments` are those that the store has now.
  StoreThread(EventLoop& loop, StoreSession session, std::vector<ExperimentRow> experiments,
              std::function<void(StoreUpdate)> on_update);
  StoreThread(const StoreThread&) = delete;
  StoreThread& operator=(const StoreThread&) = delete;

  /// Writes what is left, if it can.
  ~StoreThread();

  /// Joins the next batch, which is one transaction and one wait for the disk. A batch that cannot
  /// be written is kept and tried again.
  void record(Record record);

  /// Sends the batch off now.
  void flush();

  /// The same, unless the thread is at work, when more may as well join the batch.
  void flush_if_idle() {
    if (jobs_under_way_ == 0) {
      flush();
    }
  }

  /// Runs `read` after the records so far, and then on the loop the task that it returns.
  void read(std::function<Task(StoreSession&)> read, Failure on_failure);

  /// The same, for a job that commits changes of its own.
  void edit(std::function<Task(StoreSession&, Changes&)> edit, Failure on_failure);

  /// As they stood after the last write that the loop has heard of.
  const std::vector<ExperimentRow>& experiments() const { return experiments_; }

  /// Whether an update is still to come.
  bool is_busy() const { return !batch_.empty() || jobs_under_way_ > 0; }

 private:
  struct Delivery {
    std::vector<Record> records;
    std::function<Task(StoreSession&, Changes&)> job;
    bool job_writes = false;
    Failure on_failure;
  };

  void send(Delivery delivery);
  void serve();
  void carry_out(Delivery& delivery);
  void write_records(StoreUpdate& update);
  void follow_with_folders(StoreUpdate& update) const;

  EventLoop& loop_;
  std::function<void(StoreUpdate)> on_update_;
  std::vector<ExperimentRow> experiments_;
  std::vector<Record> batch_;
  int jobs_under_way_ = 0;
  Timer flush_timer_;

  std::mutex mutex_;
  std::condition_variable delivery_added_;
  std::deque<Delivery> deliveries_;
  bool is_closing_ = false;

  // The thread's own.
  StoreSession session_;
  std::vector<Record> unwritten_;
  std::size_t active_experiments_ = SIZE_MAX;
  std::thread thread_;
};

}  // namespace sweepq

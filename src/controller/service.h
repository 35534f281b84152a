#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <string>

#include "base/event_loop.h"
#include "client/api.h"
#include "controller/notifier.h"
#include "controller/scheduler.h"

namespace sweepq {

/// Sends one line to the client that asked, if it is still there.
using Responder = std::function<void(const std::string& line)>;

/// Answers the socket API's requests.
class Service {
 public:
  /// `on_change` is called whenever the controller may have run out of things to do.
  Service(EventLoop& loop, Workspace workspace, const Ownership& ownership, Task on_change);

  void serve(const Request& request, const Responder& respond);

  StatusReply status() const;
  bool has_work() const { return scheduler_.has_work(); }
  bool is_busy() const {
    return scheduler_.is_busy() || is_emptying_trash_ || notifier_->is_busy();
  }

 private:
  /// A request that waits for something to change.
  struct Parked {
    Task resume;
    std::unique_ptr<Timer> timer;
  };

  template <StoreQuestion Question>
  void handle(const Question& request, const Responder& respond);

  void handle(const StatusRequest& request, const Responder& respond) const;
  void handle(const ResultsRequest& request, const Responder& respond);
  void handle(const TrialRequest& request, const Responder& respond);
  void handle(const OutlookRequest& request, const Responder& respond);
  void handle(const SubmitRequest& request, const Responder& respond);
  void handle(const ResumeRequest& request, const Responder& respond);
  void handle(const StopRequest& request, const Responder& respond);
  void handle(const RetryRequest& request, const Responder& respond);
  void handle(const CleanRequest& request, const Responder& respond);
  void handle(const ProgressRequest& request, const Responder& respond);

  /// Takes in the caller's config, and returns their variables.
  Variables meet(const Caller& caller);
  void report_progress(const ProgressRequest& request, const Responder& respond);
  void when_handed_back(std::vector<TrialId> trials, Task then, const Responder& respond);
  void when_trash_is_empty(Task then);
  void empty_trash();
  void after_notify(const std::string& problem);
  void park(Task resume, Duration patience);
  void announce_change();

  EventLoop& loop_;
  Workspace workspace_;
  Task on_change_;
  std::int64_t changes_ = 1;
  std::list<Parked> parked_;
  bool is_emptying_trash_ = false;
  /// The experiments that were pending when the last controller went. `resume` reports on them even
  /// if their last trials have ended since.
  std::vector<std::string> interrupted_;
  /// The latest caller's config's.
  std::vector<std::string> usual_notify_;
  /// Empty while the scheduler starts up.
  std::optional<Notifier> notifier_;
  Scheduler scheduler_;
};

}  // namespace sweepq

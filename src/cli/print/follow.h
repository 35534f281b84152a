#pragma once

#include <csignal>
#include <vector>

#include "base/signals.h"
#include "cli/verbs.h"
#include "client/client.h"
#include "results/ranking.h"
#include "submit/project.h"
#include "submit/submit.h"

namespace sweepq {

/// The verbs that wait for trials all end this way.
class Follower {
 public:
  /// From here on, SIGINT waits for `follow`.
  Follower(const CommonOptions& common, const Project& project, Client& client)
      : common_(common), project_(project), client_(client) {}

  /// For a command that is about to run trials again: their earlier ends are not news.
  void skip_old_news();

  /// Shows progress until the trials have ended, and then their results.
  ExitStatus follow(const Followed& followed);

  /// For `--detach`.
  ExitStatus leave_running(const Followed& followed);

 private:
  enum class Ending : std::uint8_t { finished, stopped, detached };

  Ending watch(const Followed& followed);
  void note_news(const ProgressReply& progress);
  void wake_new_controller();
  bool user_wants_to_stop() const;
  void stop(const ProgressRequest& watched);
  std::vector<ResultSet> results_of(const Followed& followed);

  const CommonOptions& common_;
  const Project& project_;
  Client& client_;
  Cursor start_;
  SignalQueue interrupts_{SIGINT};
  int deaths_without_news_ = 0;
};

/// Prints ranked experiments that have ended, and what the user should know about them.
ExitStatus summarize(std::vector<ResultSet> sets, const CommonOptions& common,
                     const Workspace& workspace);

}  // namespace sweepq

#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/event_loop.h"
#include "runner/live_commands.h"
#include "targets/local/copy_keeper.h"
#include "targets/local/launch_limit.h"
#include "targets/local/supervisor_pool.h"
#include "targets/target.h"

namespace sweepq {

class LocalTarget final : public Target {
 public:
  /// `notes` is a folder for this host's own records.
  LocalTarget(EventLoop& loop, Workspace workspace, const Path& notes, TargetListener& listener);

  /// The latest submitter's, on whose PATH nvidia-smi is looked for.
  void set_variables(Variables variables) { variables_ = std::move(variables); }

  void launch(const Job& job) override;
  std::optional<Placement> adopt(const Job& job) override;
  void stop(AttemptId attempt) override;
  void preempt(AttemptId attempt) override;
  void hold(AttemptId attempt, bool is_held) override;
  void measure(const std::string& host, const std::function<void(HostReading)>& done) override;
  void await_gpus(const std::string& host, const std::vector<std::string>& uuids) override;
  void tidy_up() override { copies_.delete_unused(); }
  bool is_busy() const override { return copies_.is_busy(); }

  /// Why some attempt's exit record cannot be written, if that is so.
  std::string trouble() const;

 private:
  struct Running {
    AttemptRequest request;
    int port = 0;
    /// Zero while the supervisor is not ours, and we have only the attempt's folder to go by.
    pid_t supervisor = 0;
    std::optional<Stopwatch> since_stop;
    /// Of its job, once that has been found alive with no claim in its folder.
    std::optional<std::string> token;
    /// Since its job was found alive with no claim in its folder.
    std::optional<Stopwatch> since_claim_went;
    std::string trouble;
  };

  Running& add(const Job& job);
  int unused_port() const;
  void signal_supervisor(const Running& running, int signal) const;
  void ask_to_end(AttemptId attempt, void (AttemptFolder::*request)() const);
  void hand_to_supervisor(Running& running);
  void on_report(AttemptId attempt, const std::optional<Report>& report);
  void look_at_unsupervised();
  void look_at_folder(AttemptId attempt, Running& running, LiveCommands& live_commands);
  void await_claim(Running& running, const std::string& token) const;
  /// Returns what to tell the user.
  std::string note_shortage(AttemptId attempt, int error);
  void refuse(AttemptId attempt, const std::string& reason, Duration pause);
  void end(AttemptId attempt, const Outcome& outcome);
  void forget(AttemptId attempt);
  void look_for_stray_use();

  EventLoop& loop_;
  Workspace workspace_;
  TargetListener& listener_;
  Variables variables_;
  std::map<AttemptId, Running> running_;
  /// As they were when we took over from the last controller.
  LiveCommands inherited_commands_;
  LaunchLimit limit_;
  CopyKeeper copies_;
  SupervisorPool supervisors_;
  Timer folder_timer_;
  Timer stray_timer_;
  Duration stray_period_{};
};

}  // namespace sweepq

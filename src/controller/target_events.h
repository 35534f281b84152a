#pragma once

#include <optional>
#include <string>
#include <vector>

#include "controller/event_queue.h"
#include "controller/forecaster.h"
#include "controller/live_attempts.h"
#include "controller/observers/input_watch.h"
#include "forecast/policy_inputs.h"
#include "targets/target.h"

namespace sweepq {

/// Turns what targets say into the engine's events, and answers their questions from its state.
class TargetEvents final : public TargetListener {
 public:
  struct Parts {
    EventLoop& loop;
    EventQueue& events;
    StoreThread& store;
    Newsfeed& news;
    LiveAttempts& attempts;
    InputWatch& inputs;
    PolicyInputs& policy;
    TargetSurvey& survey;
  };

  TargetEvents(const Parts& parts, Task on_quiet) : parts_(parts), on_quiet_(std::move(on_quiet)) {}

  void moved(AttemptId attempt, const Placement& placement, bool is_running) override;
  void vacated(AttemptId attempt) override { parts_.events.post(AttemptVacated{attempt}); }
  void refused(AttemptId attempt, const std::string& reason, Duration pause) override;
  void ended(AttemptId attempt, const Outcome& outcome) override;
  void rejected(AttemptId attempt, const Outcome& outcome) override;

  void host_joined(const JoinedHost& host) override;
  void host_left(const std::string& host) override;
  void host_denied(const std::string& target, TrialId trial, const std::string& reason) override;
  void host_was_at_fault(const std::vector<TrialId>& trials) override;

  bool has_trials_for(const std::string& target) const override;
  bool is_under_way(const std::string& experiment) const override;
  std::optional<std::string> find_misfit(const Resources& trial,
                                         const JoinedHost& host) const override;
  void reconsider() override { parts_.events.decide_now(); }

  void notice(const std::string& text) override { parts_.news.notice(text); }
  void became_quiet() override { on_quiet_(); }

 private:
  const EngineState& state() const { return parts_.events.engine().state(); }

  Parts parts_;
  Task on_quiet_;
};

}  // namespace sweepq

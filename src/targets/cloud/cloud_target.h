#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "targets/cloud/fleet.h"
#include "targets/cloud/round.h"
#include "targets/ssh/ssh_hosts.h"
#include "targets/target.h"

namespace sweepq {

/// What the engine calls such a target. Instances may outlast a name's being a cloud's, so it
/// differs from the key of any other kind.
inline std::string cloud_key(const std::string& name) {
  return name + " (cloud)";
}

/// Rents instances while trials wait, and runs the trials on them as SSH hosts. The `Fleet` decides
/// and `make_calls` acts, in turns, so no answer from the cloud is ever older than a decision.
class CloudTarget final : public Target {
 public:
  /// Takes over the instances that the workspace has on record for this target.
  CloudTarget(EventLoop& loop, std::string name, const Workspace& workspace,
              TargetListener& listener);

  /// The newest work says what to rent from then on. An experiment is forgotten once it has ended,
  /// so at a `retry` its work counts as new.
  void expect(const StepContext& context) override;

  void launch(const Job& job) override;
  std::optional<Placement> adopt(const Job& job) override { return hosts_.value().adopt(job); }
  std::vector<Placement> peers_of(AttemptId attempt) const override;
  void stop(AttemptId attempt) override { hosts_.value().stop(attempt); }
  void preempt(AttemptId attempt) override { hosts_.value().preempt(attempt); }
  void measure(const std::string& host, const std::function<void(HostReading)>& done) override;
  void put_off_fetch(AttemptId attempt) override { hosts_.value().put_off_fetch(attempt); }
  std::string describe_transfer(AttemptId attempt) const override {
    return hosts_.value().describe_transfer(attempt);
  }
  void want_hosts(const Job& job, int trials) override;
  std::string why_no_host() const override;
  void tidy_up() override;
  bool is_busy() const override;

 private:
  struct Demand {
    Resources resources;
    int trials = 0;
  };

  /// What is known of the instances that the present rules give.
  struct Sample {
    TimePoint rules_since;
    bool is_looked_up = false;
    /// From the catalogue, until one of them has been seen with all its GPUs.
    std::optional<HostReading> reading;
    /// How long that one had left for trials.
    std::optional<Duration> time_left;
  };

  cloud::Account read_account();
  void tick();
  cloud::Situation survey();
  int hosts_wanted() const;
  int gpus_promised() const;
  void look_up_type();
  void offer_hosts();
  void carry_out(const cloud::Decisions& decisions);
  void hear(const cloud::Calls& calls, const cloud::Answers& answers);
  std::optional<std::string> find_denial(const Job& job) const;
  bool is_needed() const;

  EventLoop& loop_;
  std::string name_;
  TargetListener& listener_;
  cloud::Access access_;
  /// Why the account cannot be read. Then it is left alone, and nothing is rented.
  std::optional<std::string> damage_;
  cloud::Fleet fleet_;
  cloud::Account saved_;
  bool cannot_save_ = false;
  std::optional<SshHosts> hosts_;
  /// The address under which each has been given to `hosts_`.
  std::map<std::string, std::string> offered_;
  std::set<std::string> contexts_served_;
  Sample sample_;
  /// Set only while the engine reconsiders.
  std::optional<std::vector<Demand>> hearing_;
  std::vector<Demand> demands_;
  bool is_calling_ = false;
  Timer timer_;
};

}  // namespace sweepq

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "spec/remote_rules.h"
#include "targets/target.h"

namespace sweepq {

/// A machine to run trials on, and how to reach it.
struct SshHost {
  /// What the engine and the user call it. No other host of any target has this name.
  std::string name;
  /// As ssh takes it.
  std::string destination;
  /// Arguments for ssh, before the target's `ssh_options`.
  std::vector<std::string> options;
  /// False for a rented one, whose GPUs need no watching.
  bool is_shared = true;
  std::optional<TimePoint> ends_at;
  Duration lifetime{};
  double dollars_per_hour = 0;
};

struct SshHostState {
  bool is_connected = false;
  /// Why the last try to connect failed.
  std::string problem;
  /// Every trial fails there, so it gets no more.
  bool is_set_aside = false;
  int attempts = 0;
  /// Since it last had an attempt, or was added.
  Duration idle_for{};
  /// Once it has been reached.
  std::optional<HostReading> reading;
};

/// The machines of one target that are reached over SSH. Each joins the listener while it is
/// connected. A cloud is only a source of such machines.
///
/// While a controller is connected, the file `contact` in the target's `folder` on the host is
/// touched every few seconds. An attempt that runs there has a process `sweepq supervise`.
class SshHosts final : public Target {
 public:
  /// `work` is the first that wants the target, and says how to use its machines.
  SshHosts(EventLoop& loop, std::string name, const Work& work, TargetListener& listener);
  ~SshHosts() override;

  /// Connects, and tries again for as long as it fails. Adding a name again only updates it.
  void add(const SshHost& host);

  /// The machine is gone for good. Its attempts end with this cause, which costs them no retry.
  void remove(const std::string& host, Cause cause, const std::string& detail);

  /// Takes no more trials on an idle host, fetches what they left there, and then removes it.
  void retire(const std::string& host, Task then);

  SshHostState state_of(const std::string& host) const;

  /// The host may be one that has yet to be added. If it never is, the attempt counts as lost.
  std::optional<Placement> adopt(const Job& job) override;

  void launch(const Job& job) override;
  void stop(AttemptId attempt) override;
  void measure(const std::string& host, const std::function<void(HostReading)>& done) override;
  std::string why_no_host() const override;
  void tidy_up() override;
  bool is_busy() const override;
};

}  // namespace sweepq

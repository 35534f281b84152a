#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/workspace.h"
#include "targets/ssh/wire.h"

namespace sweepq::remote {

/// Carries folders between a workspace and its outpost. Every method blocks.
class Courier {
 public:
  Courier(Wire wire, Workspace workspace, const std::string& outpost);

  /// Unless it is there. Snapshots are named by their paths from the workspace.
  void send_snapshot(const Path& snapshot);

  /// Makes the trial's folder there the same as the one here.
  void send_trial(TrialId trial);

  /// The same for a trial that others only read, unless it has been sent as it is.
  void send_input(TrialId trial);

  struct Fetching {
    bool is_running = false;
    /// Other hosts write their parts of the folder too.
    bool merges = false;
  };
  /// Returns the files that could not be fetched.
  std::vector<Path> fetch_trial(TrialId trial, Fetching how);

  /// The files that trials have written in a snapshot.
  void fetch_written(const Path& snapshot, const Path& destination);

  /// Deletes the trial's folder there.
  void discard_trial(TrialId trial);

  /// The outpost has been tidied.
  void forget_what_was_sent();

 private:
  Wire wire_;
  Workspace workspace_;
  std::string outpost_;
  std::set<Path> sent_snapshots_;
  /// With their fingerprints.
  std::map<TrialId, std::uint64_t> sent_inputs_;
};

/// The body of `sweepq remote files`, which is a courier's other end.
void serve_courier(const Wire& wire);

}  // namespace sweepq::remote

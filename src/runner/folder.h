#pragma once

#include <cstdint>
#include <optional>

#include "base/files.h"
#include "base/outcome.h"
#include "runner/claim.h"

namespace sweepq {

/// The protocol between a supervisor and whoever else cares. Neither needs the other to be alive,
/// and each file has one writer:
///
///   claim          the supervisor   appears whole and only once: whoever makes it runs the job
///   log            the job          its output and errors, with no pipe in between
///   metrics.jsonl  the job          $SWEEPQ_METRICS
///   logged.jsonl   the supervisor   what the job's loggers have recorded, if it has any
///   saved          the supervisor   the checkpoints that it wrote elsewhere; see own_checkpoint.h
///   stop           the controller   asks for the job to be ended
///   preempt        the controller   asks for it to save its work and end, to go on later
///   hold           the controller   asks for it to be suspended while its search judges it
///   lease          the job          it watches `preempt` itself; not empty once it has obeyed
///   exit           the supervisor   the Outcome, once every process of the job has gone
///   handover       the controller   how things stood before the next attempt; see resumption.h
///   files          the controller   a hash of the trial's folder, if it reached a time limit
class AttemptFolder {
 public:
  /// A job that Slurm has requeued keeps its attempt and its log. Each new run of it has its own
  /// `claim.N` and `exit.N`.
  explicit AttemptFolder(Path path, int requeues = 0)
      : path_(std::move(path)), requeues_(requeues) {}

  /// The latest run that has claimed the folder.
  AttemptFolder latest_run() const;
  int requeues() const { return requeues_; }

  const Path& path() const { return path_; }
  Path claim_file() const { return file_of_run("claim"); }
  Path log() const { return path_ / "log"; }
  Path metrics_file() const { return path_ / "metrics.jsonl"; }
  Path logged_file() const { return path_ / "logged.jsonl"; }

  /// Returns false if someone else has the folder.
  bool take(const Claim& claim) const;
  std::optional<Claim> read_claim() const;

  /// Adds a line of ours to the log. It is lost if the disk is full.
  void add_to_log(std::string_view message) const;

  void request_stop() const;
  void withdraw_stop() const;
  bool stop_is_requested() const;

  void request_preemption() const;
  bool preemption_is_requested() const;

  Path hold_file() const { return path_ / "hold"; }

  /// A job that holds a lease needs no signal to be preempted, and says whether it left for that.
  bool has_lease() const { return path_exists(path_ / "lease"); }
  bool has_given_up_lease() const { return size_of_file(path_ / "lease") > 0; }

  void write_exit(const Outcome& outcome) const;

  /// Nothing if the record is absent or damaged. On NFS that does not prove that the job lives.
  std::optional<Outcome> read_exit() const;

 private:
  Path file_of_run(const std::string& name) const;

  Path path_;
  int requeues_;
};

/// What an attempt's folder and this host's processes say of it.
struct Sighting {
  enum class State : std::uint8_t {
    unclaimed,
    supervised,
    /// Its supervisor has died without an exit record. The job may live on.
    orphaned,
    /// Claimed on another host, whose processes we cannot see.
    elsewhere,
    ended,
  };

  State state = State::unclaimed;
  Claim claim;
  Outcome outcome;  // If it has ended.
};

Sighting look_at(const AttemptFolder& folder);

}  // namespace sweepq

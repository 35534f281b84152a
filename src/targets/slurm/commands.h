#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/child.h"
#include "base/clock.h"
#include "base/variables.h"
#include "targets/slurm/rules.h"

// Slurm's own commands, and what they print. Those that run one block, for up to a minute or two.

namespace sweepq {

/// How to reach one cluster.
struct SlurmAccess {
  /// Leaves out what would make Slurm's commands act otherwise than we ask, and the variables of a
  /// job that we may be running in, which the jobs that we submit would take for their own.
  SlurmAccess(const Variables& submitters, const SlurmRules& rules);

  /// Without a name, it is this one.
  SlurmAccess on(const std::string& cluster) const;

  Finished run(std::vector<std::string> argv, Duration time_limit = 2min) const;

  Variables variables;
  /// Those that the target's options name. `run` goes to the first.
  std::vector<std::string> clusters;
};

/// Those that sbatch's options name, with `--clusters`, `--cluster` or `-M`.
std::vector<std::string> clusters_named_in(std::span<const std::string> options);

/// Jobs of two clusters may have the same number.
struct JobId {
  /// Empty for the default one.
  std::string cluster;
  std::string number;

  auto operator<=>(const JobId&) const = default;
};

/// One job, or one task of an array.
struct JobRow {
  /// The whole array's, for a task.
  std::string id;
  std::optional<int> task;
  std::string state;
  /// As a shell would give it.
  std::optional<int> exit_code;
  int requeues = 0;
  std::string reason;
  std::string name;
  std::string script;
  /// Also with no `task`, where the row speaks for the whole of a user's own array.
  bool is_in_array = false;
  std::string cluster;

  /// `123`, or `123_4`.
  std::string full_id() const;
  bool runs(const Path& path) const;

  /// A state that we do not know counts as one that the job will leave.
  bool has_ended() const;
  bool is_running() const;

  /// A node could not start it, and Slurm holds it until somebody steps in.
  bool is_stuck_after_failed_launch() const;

  /// "Slurm job 123 is pending (Priority)".
  std::string describe_wait() const;
};

/// Finds rows, which must outlive it, by a job's id or a task's.
class JobIndex {
 public:
  explicit JobIndex(std::span<const JobRow> jobs);

  /// A user's script may itself be an array, which lives while any of its tasks does, and has
  /// failed if any has. So a job's id gives the task that speaks for it.
  const JobRow* find(const std::string& id, const std::string& cluster = {}) const;

 private:
  std::map<JobId, const JobRow*> rows_;
};

struct Listing {
  std::vector<JobRow> jobs;
  /// If there is one, nothing is known: a failed query never means that a job is gone.
  std::string problem;
};

struct QueueView {
  /// All of this user's jobs, with those that have ended lately.
  Listing listing;
  /// What accounting knows, if there is any, of the jobs that were asked for and are not listed.
  std::vector<JobRow> accounted;
};

/// Looks at these clusters, and at those of the jobs.
QueueView view_queue(const SlurmAccess& slurm, std::set<std::string> clusters, std::set<JobId> jobs,
                     Duration time_limit = 2min);

std::vector<JobRow> parse_squeue(std::string_view output);

std::vector<JobRow> parse_sacct(std::string_view output);

struct SubmitAnswer {
  enum class Kind : std::uint8_t {
    accepted,
    /// The site allows no more jobs for now.
    at_limit,
    /// It will never be accepted as it is.
    rejected,
    /// The job may or may not be in the queue.
    unconfirmed,
  };

  Kind kind = Kind::unconfirmed;
  /// The job's id, or else what went wrong. Empty if nothing was printed.
  std::string text;
  /// The one that has the job, if that is not the default one.
  std::string cluster;

  JobId job() const { return {cluster, text}; }
};

/// Judges by what sbatch printed alone, since a new controller has nothing else of it.
SubmitAnswer parse_sbatch(std::string_view output);

/// The jobs are by the signal to send, which is 0 for a plain cancellation. Returns what kept Slurm
/// from hearing of them, if anything did.
std::string cancel_jobs(const SlurmAccess& slurm, const std::map<int, std::set<JobId>>& jobs);

struct NodeKind {
  std::string partition;
  bool is_default = false;
  int cpus = 0;
  std::int64_t memory_mib = 0;
  /// The count of each type. The type is empty where the site names none.
  std::vector<std::pair<std::string, int>> gpus;
  std::optional<Duration> longest_time;
  std::optional<Duration> default_time;

  /// Of this type, or of any.
  int count_gpus(const std::optional<std::string>& type) const;
};

struct ClusterFacts {
  int largest_array = 1001;
  std::vector<NodeKind> nodes;
  /// If there is one, the rest may be no more than Slurm's defaults.
  std::string problem;

  /// Those of a partition, or of any in a list, or else of the default one.
  std::vector<NodeKind> nodes_in(const std::optional<std::string>& partitions) const;
};

ClusterFacts read_cluster_facts(const SlurmAccess& slurm);
std::vector<NodeKind> parse_sinfo(std::string_view output);

/// `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`. Nothing for `infinite` and its like.
std::optional<Duration> parse_slurm_time(std::string_view text);

/// The value that the last of `options` gives `--name` or `-letter`.
std::optional<std::string> option_value(std::span<const std::string> options, std::string_view name,
                                        char letter);

/// What a failed command said, on one line.
std::string complaint_in(const Finished& finished);

}  // namespace sweepq

#pragma once

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/child.h"
#include "base/clock.h"
#include "base/condition.h"
#include "base/container.h"
#include "base/gpu.h"
#include "base/ids.h"
#include "base/outcome.h"

namespace sweepq {

struct CopyRequest {
  std::string from;
  std::string to;
  bool cleanup = false;
};

/// All that a supervisor needs to run one attempt. Paths are absolute.
struct AttemptRequest {
  std::string workspace;
  AttemptId attempt;
  Placement placement;
  /// How often Slurm has started this attempt before.
  int requeues = 0;
  /// False where the GPUs are ours alone, as in a Slurm allocation.
  bool claims_gpus = true;

  /// What the user wrote, for the record, and what is executed.
  std::vector<std::string> command;
  std::vector<std::string> argv;
  std::string workdir;
  /// The submitter's variables. They may hold secrets, so they stay in their private file.
  std::string environment_file;
  /// Laid over those.
  std::vector<std::pair<std::string, std::string>> variables;

  /// A library that goes after the user's own in LD_PRELOAD. The supervisor sets it.
  std::string preload;

  std::optional<bool> isolate;
  /// The same for trials that are alternatives to each other, so that none should go on from
  /// another's checkpoint. Empty for one that has no such siblings.
  std::string sweep;
  /// The trials that it is one for each of, nearest first.
  std::vector<TrialId> parents;
  bool follows_other_steps = false;
  /// Only the trial's own folder goes back to the user.
  bool is_remote = false;
  bool has_several_nodes = false;
  /// Another host reads its files, through a shared disk.
  bool is_read_elsewhere = false;
  /// Lightning and JAX would wait for the other tasks that Slurm's variables tell of.
  bool hides_slurm_tasks = false;
  /// It runs in a Slurm job of ours, and its command or a script of the project has an `srun`.
  bool may_call_srun = false;

  /// Written before the command starts: each path, with its text.
  std::vector<std::pair<std::string, std::string>> files;
  std::vector<CopyRequest> stage;
  std::optional<Container> container;
  std::vector<Mount> mounts;
  /// Tested before the launch, by the controller.
  std::optional<Condition> start_when;
  std::optional<Condition> done_when;
  std::optional<Duration> timeout;
  std::optional<Duration> stall;
  std::optional<Duration> time_limit;
  int signal = SIGTERM;
  Duration grace = 30s;
  /// The leader is srun or an engine's client. It gets no signal until KILL, and is asked to end by
  /// the closing of its standard input.
  bool ends_with_its_input = false;
  /// The submitter's, for the files that the supervisor makes.
  std::optional<mode_t> umask;
  /// The step's `checkpoint`, relative to the trial's folder.
  std::optional<std::string> checkpoint_glob;
  /// Its search may stop it after any report, and may have it go on later.
  bool is_judged_live = false;
  bool may_be_paused = false;
};

inline bool has_run_before(const AttemptRequest& request) {
  return request.attempt.number > 1 || request.requeues > 0;
}

Path trial_dir_of(const AttemptRequest& request);
Path attempt_dir_of(const AttemptRequest& request);

/// Those of `environment_file` that the job is to have.
Variables submitters_variables(const AttemptRequest& request);

/// Adds `request.preload` to the variables, with what else a job needs whose files are watched.
void add_preload(const AttemptRequest& request, Variables& variables);

std::string encode(const AttemptRequest& request);
AttemptRequest decode_request(std::string_view line);

/// The job's arguments, variables and folder.
ChildCommand command_of(const AttemptRequest& request);

/// A supervisor's answer. All but `trouble` and `notice` are the last word on the request.
struct Report {
  enum class Kind : std::uint8_t {
    ended,
    /// The job did not start, because its GPUs were claimed by another workspace.
    gpus_taken,
    /// The job did not start, because the supervisor could not write.
    refused,
    /// The job did not start, because processes, descriptors or memory have run out.
    shortage,
    /// Another supervisor has the attempt.
    taken_by_another,
    /// The job has ended, but its exit record cannot be written yet.
    trouble,
    /// Something else that the user should know, such as that staging waits for room.
    notice,
  };

  Kind kind = Kind::ended;
  std::optional<Outcome> outcome;
  std::string message;
  /// The errno of a shortage.
  int error = 0;
};

std::string encode(const Report& report);
Report decode_report(std::string_view line);

}  // namespace sweepq

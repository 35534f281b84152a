#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/child.h"
#include "base/gpu.h"
#include "base/workspace.h"
#include "targets/slurm/commands.h"
#include "targets/work.h"

namespace sweepq {

/// One attempt, as it is handed to a process on another node.
struct Errand {
  /// The token of its Work.
  std::string work;
  AttemptId attempt;
  /// Encoded.
  std::string params;
  Placement placement;
  /// Encoded.
  std::string origin = "{}";
  double progress = 0;
  NodeRole role;
  /// Without work: the attempt is to be preempted, and not stopped.
  bool preempts = false;
  /// Or no attempt is meant, and the GPUs are to be measured.
  bool measures = false;
};

struct BatchRecord {
  std::string target;
  TimePoint made;
  /// What squeue will show as the job's command.
  std::string script;
  /// The attempts, in the order of the array's indices. None for an allocation that is packed.
  std::vector<AttemptId> attempts;
  /// Jobs that had that same script before this batch was made.
  std::vector<std::string> earlier_jobs;
  /// It is our script, so its task runs under a supervisor.
  bool is_supervised = true;
  /// When a supervisor or an agent has to end its trials, if it keeps the time itself.
  std::optional<Duration> time_limit;
  /// When an agent leaves of its own accord.
  Duration longest_idle{};
  /// The type of GPU that it asked for.
  std::string gpu_type;

  bool is_array() const { return attempts.size() > 1; }
};

/// One call of sbatch. Its folder is complete and on the disk before the call, and is deleted when
/// nothing more will come of it, so the folders are a full list of what may be in the queue.
///
///   batch.json  the BatchRecord
///   errands     an Errand on each line
///   job.sbatch  the script
///   answer      what sbatch printed. sbatch holds its lock, so it outlives a killed controller
///   activity    a job adds its id as it starts and as it ends, which prompts a look at the queue
///   fate.N      whether job N has begun or was called off, if its trial has other targets
///   slurm.out   what the job printed before it had a log
class BatchFolder {
 public:
  explicit BatchFolder(Path path) : path_(std::move(path)) {}
  static BatchFolder fresh(const Workspace& workspace);
  static BatchFolder named(const std::string& token, const Workspace& workspace);

  /// A target's batches, oldest first.
  static std::vector<std::pair<BatchFolder, BatchRecord>> inherited_by(const std::string& target,
                                                                       const Workspace& workspace);

  const Path& path() const { return path_; }
  std::string token() const { return path_.filename(); }
  Workspace workspace() const;
  Path script() const { return path_ / "job.sbatch"; }
  Path errands() const { return path_ / "errands"; }
  Path activity() const { return path_ / "activity"; }
  Path output() const { return path_ / "slurm.out"; }

  void create() const;

  /// After everything else in the folder has been written.
  void commit(const BatchRecord& record) const;
  std::optional<BatchRecord> read_record() const;

  /// Returns the pid of sbatch, which the caller reaps.
  pid_t start_submitting(const ChildCommand& command) const;

  bool has_begun_submitting() const;

  /// Nothing while sbatch runs.
  std::optional<SubmitAnswer> read_answer() const;

  /// Makes the record say for good what a look at the queue has found.
  void confirm(const std::string& id) const;

  /// The job tries the one and the controller the other, and only the first of them succeeds.
  bool begin(int index) const;
  bool call_off(int index) const;
  bool is_called_off(int index) const;

 private:
  Path path_;
};

std::string encode_errand(const Job& job);
std::optional<Errand> decode_errand(std::string_view line);

/// Puts the work where other nodes can read it, unless it is there.
void publish_work(const Work& work);

/// The file of its submitter's variables, which the works of one step on several targets share.
Path environment_of_published(const Workspace& workspace, const std::string& token);

/// On such a node. `environment_file` holds the trials' variables.
std::shared_ptr<Work> read_published_work(const Workspace& workspace, const std::string& token,
                                          const Path& environment_file);

Job job_of(const Errand& errand, std::shared_ptr<const Work> work);

/// Writes a script that runs `sweepq VERB FOLDER`, and returns the command that submits it. The
/// script uses a copy of this very program in the workspace: the nodes may not see where it is
/// installed, and jobs may wait through an upgrade.
ChildCommand prepare_own_script(std::string_view verb, const Work& work,
                                const std::vector<std::string>& options, const BatchFolder& folder);

/// Deletes the published work and programs, if no batch is left to need them.
void unpublish_if_unused(const Workspace& workspace);

}  // namespace sweepq

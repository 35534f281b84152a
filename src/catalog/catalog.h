#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/messages.h"
#include "runner/metric_reader.h"
#include "store/code_records.h"
#include "store/database.h"
#include "store/rows.h"
#include "targets/job.h"

namespace sweepq {

class CodeHistory;
class InputHashes;

/// A stored definition, read and made ready for one target. The engine sees only its Constraints;
/// every ticket that the controller makes carries the whole.
struct StepOnTarget : Constraints {
  std::shared_ptr<const StepContext> context;
  MetricQuery query;
  /// A hash of what the logs are searched for. Never zero.
  std::uint64_t metrics_key = 0;
  /// The code as it was submitted, and the files that do not count as code.
  std::string code;
  std::vector<Path> spec_files;
  /// The step's name, if it is in a pipeline.
  std::string step_shown;
  /// Shared by all of the step's targets. The history belongs to the store's thread.
  std::shared_ptr<CodeHistory> code_history;
  std::shared_ptr<InputHashes> input_hashes;

  /// If the step prunes or follows training, it keeps the objective's series.
  MetricReader reader_for(AttemptId attempt) const;
};

/// One for each of a definition's targets, in order of preference.
using StepOnTargets = std::vector<std::shared_ptr<const StepOnTarget>>;

StepOnTargets read_on_targets(const Workspace& workspace, const DefinitionRow& row,
                              const Variables& variables);
/// With the submitter's variables.
StepOnTargets read_on_targets(const Workspace& workspace, const DefinitionRow& row);

/// On the ticket's present target.
const StepOnTarget& step_on_target_of(const Ticket& ticket);

/// Those that offer its kinds of resources.
void give_targets(Ticket& ticket, const StepOnTargets& on_targets, const Params& params);

Constraints constraints_of(const StepContext& context, const Definition& definition);
Job job_of(const Ticket& ticket, Placement placement = {});

/// Turns the store's rows into `StepOnTarget`s and tickets. It belongs to the store's thread.
class Catalog {
 public:
  explicit Catalog(Workspace workspace) : workspace_(std::move(workspace)) {}

  const StepOnTargets& on_targets(Database& db, DefinitionId definition);
  /// The first will do for all that does not depend on the target.
  std::shared_ptr<const StepOnTarget> step_on_target(Database& db, DefinitionId definition);
  SharedTicket ticket(Database& db, HeldTrial held);

  /// The trial's code as it was at that time.
  const EncodedCode& code_at(const Ticket& ticket, TimePoint launch);

  /// Keeps a submitter's variables in their private file.
  void save_environment(const std::string& token, const Variables& variables);

  /// Gives pending experiments these variables, if their own have been deleted.
  void restore_environments(Database& db, const Variables& variables);

  /// The same for a retry, which is refused if they lack any that a run had. If they are only
  /// `borrowed`, they must also have the run's values. Returns the names of those that differ.
  std::vector<std::string> renew_environments(Database& db,
                                              const std::vector<DefinitionId>& definitions,
                                              const Variables& variables, bool are_borrowed);

  /// Deletes the variables of experiments that have ended.
  void delete_environments(Database& db);

 private:
  Workspace workspace_;
  std::map<DefinitionId, StepOnTargets> on_targets_;
  /// The last answer of `code_at`, which is nearly always the next one too.
  std::shared_ptr<const CodeHashes> last_code_;
  EncodedCode last_encoded_;
};

}  // namespace sweepq

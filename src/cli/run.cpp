#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "cli/dry_run.h"
#include "cli/follow.h"
#include "cli/logout.h"
#include "cli/proposal.h"
#include "cli/snapshot.h"
#include "cli/terminal.h"
#include "controller/code_version.h"

namespace sweepq {
namespace {

DefinitionRow freeze(const Proposal& proposal) {
  const Work& work = *proposal.work();
  return {
      .token = unique_token(),
      .document = encode_definition(proposal.definition()),
      .snapshot = work.step().snapshot ? take_snapshot(work) : "",
      .code = record_code_version(work.folder, spec_files_of(proposal.definition(), work.workspace),
                                  work.variables, work.workspace)};
}

void announce(const std::string& name, const Receipt& receipt) {
  const std::string asked = fmt::format("{}: {}", name, count_of(receipt.asked, "trial"));
  if (receipt.finished == 0) {
    say(asked);
  } else {
    say(fmt::format("{}, {} already done, {} to run", asked, receipt.finished,
                    receipt.asked - receipt.finished));
  }
  if (receipt.finished_with_other_code > 0) {
    warn(fmt::format(
        "{} ran with other code (another git commit or diff); the results are kept unless you "
        "give --force or change `version`",
        count_of(receipt.finished_with_other_code, "finished trial")));
  }
}

}  // namespace

ExitStatus run_verb(const CommonOptions& common, const RunOptions& options) {
  const Surroundings surroundings = find_surroundings(common);
  Proposal proposal(options, surroundings);
  if (options.dry) {
    return dry_run(common, proposal);
  }
  proposal.require_launchable();
  proposal.consult_cluster();
  const Work& work = *proposal.work();
  Followed followed{.experiments = {work.experiment.name}};
  for_each_trial(work.step(), [&](const PlannedTrial& trial) {
    proposal.require_runnable(trial);
    if (work.experiment.only_adds) {
      followed.trials.push_back(trial.id);
    }
  });

  surroundings.workspace.create();
  Client client(surroundings.workspace, common.take_over);
  client.connect();  // It starts up while git is being asked.
  const SubmitRequest request{surroundings.caller(), freeze(proposal), options.force};
  Follower follower(common, surroundings, client);
  follower.skip_old_news();
  const Receipt receipt = client.ask(request);
  followed.already_done = receipt.finished;

  announce(work.experiment.name, receipt);
  if (receipt.finished < receipt.asked) {
    proposal.warn_of_unused_gpus();
    if (const std::optional<std::string> warning = logout_warning("/", work.variables)) {
      warn(*warning);
    }
  }
  return options.detach ? follower.leave_running(followed) : follower.follow(followed);
}

}  // namespace sweepq

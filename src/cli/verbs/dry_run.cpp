#include "cli/verbs/dry_run.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/utf8.h"
#include "cli/print/result_views.h"
#include "cli/print/terminal.h"
#include "import/format.h"
#include "spec/script_job.h"
#include "submit/project.h"
#include "targets/kind.h"

namespace sweepq {

ExitStatus dry_run(const CommonOptions& common, const StepSubmission& submission) {
  const StepContext& context = *submission.context();
  if (!context.step().jobs) {
    throw Error(fmt::format("--dry applies only to {}", job_list_format().noun),
                "use `sweepq plan`");
  }
  int done = 0;
  int waiting = 0;
  int ready = 0;
  JsonArrayPrinter array;
  for_each_trial(context.step(), [&](const PlannedTrial& trial) {
    const Job job{submission.context(), {trial.id, 1}, trial.params};
    const Readiness readiness = context.target->test_readiness(job);
    if (readiness.is_done) {
      ++done;
    } else if (!readiness.may_start) {
      ++waiting;
    } else {
      ++ready;
      const Value* given = find_value(trial.params, "name");
      const std::string name =
          given != nullptr ? given->text : shown_path(context.target->script_for(job).file.value());
      common.json ? array.add(to_text(name)) : print_line(printable(name));
    }
  });
  if (common.json) {
    array.finish();
  }
  say(fmt::format("{}: {} ready to start, {} waiting for a start condition, {} already done",
                  context.experiment.name, ready, waiting, done));
  return ExitStatus::ok;
}

}  // namespace sweepq

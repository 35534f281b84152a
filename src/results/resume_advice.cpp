#include "results/resume_advice.h"

#include <fmt/format.h>

#include "runner/resumption.h"

namespace sweepq {
namespace {

std::string_view way_to_resume_from(const Path& checkpoint) {
  if (checkpoint.extension() == ".ckpt") {
    return R"(write `trainer.fit(model, ckpt_path=os.getenv("SWEEPQ_CHECKPOINT"))` in the script, )"
           "or for a LightningCLI add `resume_args: --ckpt_path {checkpoint}`";
  }
  if (checkpoint.filename().native().starts_with("checkpoint-") && !checkpoint.has_extension()) {
    return R"(write `trainer.train(resume_from_checkpoint=os.getenv("SWEEPQ_CHECKPOINT"))` in the )"
           "script";
  }
  return "have the script load $SWEEPQ_CHECKPOINT if that is set, or pass {checkpoint} to it in "
         "`resume_args`";
}

}  // namespace

std::string advice_on_resuming(const Workspace& workspace, AttemptId attempt,
                               const Outcome& outcome) {
  const Path checkpoint = outcome.started_over ? ignored_checkpoint(workspace, attempt) : Path();
  return checkpoint.empty()
             ? ""
             : fmt::format("attempt {} started from nothing, and not from {}; to resume, {}",
                           attempt.number, checkpoint.filename().native(),
                           way_to_resume_from(checkpoint));
}

}  // namespace sweepq

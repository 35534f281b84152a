#include "runner/request.h"

#include "base/json.h"
#include "base/workspace.h"

namespace sweepq {
namespace {

constexpr auto condition_kinds =
    name_values<Condition::Kind>("log", "file", "command", "prints_one");
constexpr auto report_kinds = name_values<Report::Kind>(
    "ended", "gpus_taken", "refused", "shortage", "taken_by_another", "trouble", "notice");

}  // namespace

SWEEPQ_JSON_NAMES(Condition::Kind, condition_kinds)
SWEEPQ_JSON_FIELDS(Condition, kind, text)
SWEEPQ_JSON_FIELDS(CopyRequest, from, to, cleanup)
SWEEPQ_JSON_NAMES(ContainerEngine, container_engine_names)
SWEEPQ_JSON_FIELDS(Container, engine, image, options, workdir, home, shares_ipc, setup, forward_env,
                   folders, gpus)
SWEEPQ_JSON_FIELDS(Upload, bucket, every, timeout)
SWEEPQ_JSON_FIELDS(Mount, source, to, read_only, archive, upload)
SWEEPQ_SPARSE_JSON_FIELDS(AttemptRequest, workspace, attempt, placement, requeues, claims_gpus,
                          command, argv, workdir, environment_file, variables, isolate, sweep,
                          parents, follows_other_steps, is_remote, has_several_nodes,
                          is_read_elsewhere, hides_slurm_tasks, may_call_srun, files, stage,
                          container, mounts, done_when, timeout, stall, time_limit, signal, grace,
                          ends_with_its_input, umask, checkpoint_glob, is_judged_live,
                          may_be_paused)
SWEEPQ_JSON_NAMES(Report::Kind, report_kinds)
SWEEPQ_SPARSE_JSON_FIELDS(Report, kind, outcome, message, error)

Path trial_dir_of(const AttemptRequest& request) {
  return Workspace(request.workspace).trial_dir(request.attempt.trial);
}

Path attempt_dir_of(const AttemptRequest& request) {
  return Workspace(request.workspace).attempt_dir(request.attempt);
}

Variables submitters_variables(const AttemptRequest& request) {
  Variables variables = Variables::decode(read_file(request.environment_file));
  variables.unset("SWEEPQ_CHECKPOINT");  // The submitter may be a resumed trial itself.
  if (request.hides_slurm_tasks) {
    for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NTASKS_PER_NODE",
                             "SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS"}) {
      variables.unset(name);
    }
  }
  return variables;
}

void add_preload(const AttemptRequest& request, Variables& variables) {
  if (!request.preload.empty()) {
    const std::string users = variables.get("LD_PRELOAD").value_or("");
    variables.set("LD_PRELOAD", users.empty() ? request.preload : users + ":" + request.preload);
    // W&B's file is how its metrics reach us, and by default that is written every 15 seconds.
    constexpr const char* wandb_flush = "WANDB_X_TRANSACTION_LOG_FLUSH_INTERVAL";
    variables.set(wandb_flush, variables.get(wandb_flush).value_or("1"));
  }
}

std::string encode(const AttemptRequest& request) {
  return to_text(request);
}

AttemptRequest decode_request(std::string_view line) {
  return require_json(line).get<AttemptRequest>();
}

ChildCommand command_of(const AttemptRequest& request) {
  ChildCommand command{
      .argv = request.argv, .variables = submitters_variables(request), .workdir = request.workdir};
  for (const auto& [name, value] : request.variables) {
    command.variables.set(name, value);
  }
  add_preload(request, command.variables);
  command.variables.set("PWD", request.workdir);
  command = with_submitters_settings(std::move(command));
  if (command.settings.ignored_signals) {
    // `sweepq run &` in a script ignores INT, and Python would then install no handler for it.
    std::erase(*command.settings.ignored_signals, request.signal);
  }
  return command;
}

std::string encode(const Report& report) {
  return to_text(report);
}

Report decode_report(std::string_view line) {
  return require_json(line).get<Report>();
}

}  // namespace sweepq

#include "targets/job.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "runner/fallback.h"
#include "runner/folder.h"
#include "runner/own_checkpoint.h"
#include "spec/ancestry.h"
#include "spec/base_config/base_config.h"
#include "spec/links.h"
#include "spec/secrets.h"
#include "stand_ins/stand_ins.h"
#include "targets/gpu_variables.h"
#include "targets/kind.h"
#include "targets/nvidia_smi.h"
#include "targets/thread_limits.h"

namespace sweepq {
namespace {

std::optional<Path> newest_match(const Path& folder, const std::string& pattern) {
  std::optional<std::pair<fs::file_time_type, Path>> newest;
  for (const Path& match : match_glob(folder, pattern)) {
    std::error_code gone;
    std::pair candidate(fs::last_write_time(match, gone), match);
    if (!gone && (!newest || candidate > newest)) {
      newest = std::move(candidate);
    }
  }
  return newest ? std::optional(newest->second) : std::nullopt;
}

Experiment read_with_secrets(const Definition& definition, const TargetSettings& target,
                             const Variables& variables) {
  if (secrets_named_in(definition.target_defaults).empty()) {
    return read_experiment(definition, target.traits());
  }
  Definition revealed = definition;
  revealed.target_defaults = reveal(definition.target_defaults, variables);
  return read_experiment(revealed, target.traits());
}

/// See `AttemptRequest::sweep`.
std::string sweep_of(const StepContext& context) {
  const Step& step = context.step();
  const bool has_siblings = step.space.size() > 1 || step.seeds ||
                            (context.experiment.only_adds && !step.space.names.empty()) ||
                            (step.links && step.links->for_each);
  // One of an Executor's calls may well read what an earlier one wrote.
  const bool are_calls = step.space.names == std::vector<std::string>{"call"};
  if (!has_siblings) {
    return {};
  }
  return to_hex(Hasher()
                    .add(are_calls ? context.token : context.experiment.name)
                    .add(step.name)
                    .add(to_hex(step.identity))
                    .digest());
}

/// A working folder of its own brings a trial's checkpoints to where {checkpoint} looks for them.
std::optional<bool> isolation_of(const Step& step, const Bindings& bindings,
                                 const Invocation& invocation) {
  const bool can_isolate =
      bindings.nodes <= 1 &&
      (!invocation.container || invocation.container->workdir == invocation.workdir);
  if (!step.isolate && can_isolate && (step.recipe.finds_checkpoints() || step.is_population())) {
    return true;
  }
  return step.isolate;
}

/// See `AttemptRequest::parents`.
std::vector<TrialId> parents_of(const Job& job) {
  const std::shared_ptr<const Links>& links = job.context->step().links;
  std::vector<TrialId> parents;
  for (const Param& entry : links && links->for_each ? job.origin : Params()) {
    const std::optional<TrialId> trial = parse_trial_id(entry.value.text);
    if (trial && entry.name.ends_with(folder_link(""))) {
      const bool is_nearest = entry.name == folder_link(links->for_each->step);
      parents.insert(is_nearest ? parents.begin() : parents.end(), *trial);
    }
  }
  return parents;
}

/// Each number that an ancestor had in place of one of the trial's, with that one, for the module
/// `sitecustomize`. The parent's come first.
std::string changes_as_json(const Job& job) {
  std::vector<std::string> pairs;
  const Ancestry ancestry = ancestry_in(job.origin);
  for (const ScheduleStage& stage : std::views::reverse(ancestry.stages)) {
    for (const ChangedNumber& change : changed_numbers(stage.params, job.params)) {
      pairs.push_back(fmt::format("[{},{}]", change.before, change.after));
    }
  }
  return '[' + join(pairs, ",") + ']';
}

}  // namespace

std::vector<std::pair<std::string, std::string>> variables_of(const Job& job,
                                                              const Bindings& bindings) {
  std::vector<std::pair<std::string, std::string>> variables{
      {"SWEEPQ_TRIAL", to_string(job.attempt.trial)},
      {"SWEEPQ_TRIAL_DIR", bindings.trial_dir},
      {"SWEEPQ_ATTEMPT", std::to_string(job.attempt.number)},
      {"SWEEPQ_PARAMS", to_json_text(job.params)},
      {"SWEEPQ_METRICS",
       AttemptFolder(job.context->workspace.attempt_dir(job.attempt)).metrics_file()},
      {"MASTER_PORT", std::to_string(bindings.port)},
      {"PET_MASTER_PORT", std::to_string(bindings.port)},  // torchrun's.
      {"PYTHONUNBUFFERED", "1"},
  };
  if (bindings.checkpoint) {
    variables.emplace_back("SWEEPQ_CHECKPOINT", *bindings.checkpoint);
  }
  if (job.context->step().is_population()) {
    variables.emplace_back("SWEEPQ_CHANGES", changes_as_json(job));
  }
  if (const int signal = job.context->step().limits.signal;
      signal != SIGTERM && signal != SIGKILL) {
    variables.emplace_back("SWEEPQ_SIGNAL", std::to_string(signal));
  }
  std::ranges::move(stand_in_variables(job.context->step().recipe.environment.stand_ins,
                                       job.context->experiment.name, to_string(job.attempt.trial)),
                    std::back_inserter(variables));
  if (job.role.nodes > 1) {
    const NodeRole& role = job.role;
    variables.insert(variables.end(),
                     {{"MASTER_ADDR", role.master_addr},
                      {"NNODES", std::to_string(role.nodes)},
                      {"WORLD_SIZE", std::to_string(role.nodes * role.tasks)},
                      {"NODE_RANK", std::to_string(role.rank)},
                      {"RANK", std::to_string((role.rank * role.tasks) + role.task)}});
    if (role.tasks > 1) {
      variables.emplace_back("LOCAL_RANK", std::to_string(role.task));
    }
  }
  std::ranges::copy(gpu_variables_of(job), std::back_inserter(variables));
  return variables;
}

StepContext::StepContext(Workspace its_workspace, const Definition& definition,
                         Variables submitters)
    : workspace(std::move(its_workspace)),
      target(parse_target(reveal(definition.target_defaults, submitters), submitters)),
      experiment(read_with_secrets(definition, *target, submitters)),
      folder(without_trailing_slash((workspace.project() / definition.folder).lexically_normal())),
      variables(std::move(submitters)),
      settings(settings_in(variables)),
      may_see_gpus(variables.get("CUDA_VISIBLE_DEVICES") || has_nvidia_smi(variables)) {}

std::string StepContext::target_key() const {
  return target->key(step().target);
}

std::optional<Duration> longest_run_of(const Step& step, const Resources& resources) {
  if (step.limits.timeout && resources.time) {
    return std::min(*step.limits.timeout, *resources.time);
  }
  return resources.time ? resources.time : step.limits.timeout;
}

Bindings bindings_of(const Job& job) {
  const StepContext& context = *job.context;
  return {.attempt = job.attempt,
          .trial_dir = context.workspace.trial_dir(job.attempt.trial),
          .workspace = context.workspace.root(),
          .folder = context.folder,
          .frozen_folder = context.frozen_folder,
          .host_gpu_ids = gpu_indices(job.placement),
          .port = job.role.port,
          .nodes = job.role.nodes,
          .node_rank = job.role.rank,
          .master_addr = job.role.master_addr,
          .home = context.variables.get("HOME"),
          .variables = &context.variables,
          .progress = job.progress,
          .origin = job.origin};
}

Bindings with_checkpoint(const Job& job, Bindings bindings) {
  if (const auto pattern = checkpoint_glob(job.context->step(), job.params, bindings)) {
    bindings.checkpoint = newest_match(bindings.trial_dir, *pattern);
  } else if (follows_earlier_work(bindings)) {
    bindings.checkpoint = own_checkpoint(job.context->workspace, job.attempt);
    bindings.has_lost_checkpoints =
        !job.context->step().recipe.finds_checkpoints() && has_lost_checkpoints(bindings.trial_dir);
  }
  return bindings;
}

AttemptRequest make_request(const Job& job, const Bindings& bindings) {
  const Step& step = job.context->step();
  install_stand_ins(step.recipe.environment.stand_ins, job.context->workspace.stand_ins());
  Bindings at_launch = with_checkpoint(job, bindings);
  at_launch.reads_wrappers = true;
  Invocation invocation = render_invocation(step, job.params, at_launch);
  const std::optional<bool> isolate = isolation_of(step, bindings, invocation);
  AttemptRequest request{
      .workspace = job.context->workspace.root(),
      .attempt = job.attempt,
      .placement = job.placement,
      .command = std::move(invocation.command),
      .argv = std::move(invocation.argv),
      .workdir = invocation.workdir,
      .environment_file = job.context->environment_file,
      .variables = variables_of(job, at_launch),
      .isolate = isolate,
      .sweep = sweep_of(*job.context),
      .parents = parents_of(job),
      .follows_other_steps = step.links && (!step.links->needs.empty() || step.links->for_each),
      .is_remote = step.traits.is_remote,
      .has_several_nodes = bindings.nodes > 1,
      .container = std::move(invocation.container),
      .mounts = std::move(invocation.mounts),
      .start_when = std::move(invocation.start_when),
      .done_when = std::move(invocation.done_when),
      .timeout = step.limits.timeout,
      .stall = step.limits.stall,
      .time_limit = invocation.time_limit,
      .signal = step.limits.signal,
      .grace = step.limits.grace,
      .umask = job.context->settings.umask,
      .checkpoint_glob = checkpoint_glob(step, job.params, bindings),
      .is_judged_live = step.follows_training(),
      .may_be_paused = step.may_pause()};
  // Only the user's own allocation has these, and its tasks are not this trial's.
  request.hides_slurm_tasks = step.is_local() && job.context->variables.get("SLURM_JOB_ID");
  request.may_call_srun = step.traits.has_sbatch && invocation.has_srun;
  request.is_read_elsewhere = step.traits.is_cluster();
  if (job.role.rank > 0) {
    request.stall.reset();  // Often only the first node prints.
    request.done_when.reset();
  }
  request.ends_with_its_input = request.container.has_value();
  if (request.container && !job.placement.gpus.empty()) {
    request.container->gpus = gpu_uuids(job.placement);
  }
  if (job.time_left) {
    request.claims_gpus = false;
    request.time_limit = std::min(request.time_limit.value_or(*job.time_left), *job.time_left);
  }
  request.variables.insert(request.variables.end(), invocation.env.begin(), invocation.env.end());
  std::ranges::copy(thread_limits(job, request), std::back_inserter(request.variables));
  if (const auto& config = step.recipe.config) {
    request.files.emplace_back(config->copy_in(bindings.trial_dir),
                               config->fill(job.params, step.recipe.arguments.quoted_texts,
                                            bindings.frozen_folder.value_or(bindings.folder)));
  }
  for (const StagedInput& input : invocation.stage) {
    request.stage.push_back({input.from, without_trailing_slash(input.to), input.cleanup});
  }
  return request;
}

}  // namespace sweepq

#include "submit/submit.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "catalog/code_version.h"
#include "forecast/policy_checks.h"
#include "spec/pipeline.h"
#include "submit/chosen_targets.h"
#include "submit/script/hydra_lookup.h"
#include "submit/script/script_check.h"
#include "submit/snapshot.h"
#include "targets/config_files.h"
#include "targets/logout.h"

namespace sweepq {
namespace {

void pass_on(const Remarks& remarks, SubmitListener& listener) {
  for (const std::string& note : remarks.notes) {
    listener.note(note);
  }
  for (const std::string& warning : remarks.warnings) {
    listener.warn(warning);
  }
}

StepSubmission fitted_to_script(Definition definition, const Config& config,
                                const Workspace& workspace,
                                const std::optional<std::string>& obstacle,
                                SubmitListener& listener) {
  StepSubmission submission(std::move(definition), config, workspace, obstacle, listener);
  const ScriptCheck found = check_script(submission);
  if (found.parser == submission.definition().parser && !found.obstacle) {
    return submission;
  }
  Definition fitted = submission.definition();
  fitted.parser = found.parser;
  if (!found.is_complete) {
    return fitted_to_script(std::move(fitted), config, workspace, obstacle, listener);
  }
  return {std::move(fitted), config, workspace, obstacle ? obstacle : found.obstacle, listener};
}

void tell_of_idle_clouds(const StepSubmission& submission) {
  const std::vector<std::shared_ptr<const StepContext>> contexts = submission.contexts();
  const bool has_free_target = std::ranges::any_of(
      contexts, [](const auto& context) { return !context->step().traits.rental; });
  for (const std::shared_ptr<const StepContext>& context : contexts) {
    if (const Step& step = context->step();
        has_free_target && step.traits.rental && !step.scheduling.deadline) {
      submission.listener().note(fmt::format(
          "with no `deadline`, '{}' is rented only for trials that fit nowhere else", step.target));
    }
  }
}

std::string describe_work(const std::vector<StepSubmission>& steps, const Receipt& receipt) {
  if (steps.size() > 1) {
    std::vector<std::string> names;
    for (const StepSubmission& step : steps) {
      names.push_back(step.context()->step().name);
    }
    return fmt::format("{} ({})", count_of(std::ssize(steps), "step"), join(names, ", "));
  }
  const Step& step = steps.front().context()->step();
  if (step.search.is_adaptive() || step.search.is_open_ended()) {
    return step.search.trials
               ? "a search of " + count_of(static_cast<long long>(*step.search.trials), "point")
               : "a search";
  }
  if (step.is_deferred()) {
    return "running what is missing";
  }
  const std::string asked = count_of(receipt.asked, "trial");
  return receipt.finished == 0 ? asked
                               : fmt::format("{}, {} already done, {} to run", asked,
                                             receipt.finished, receipt.asked - receipt.finished);
}

}  // namespace

std::vector<StepSubmission> propose(const SubmitOptions& options, const Project& project,
                                    SubmitListener& listener) {
  const Config config = load_config(project.config_files);
  return propose(read_any_format(options.spec, options.foreign, config, fs::current_path(),
                                 project.workspace.project()),
                 config, project.workspace, listener);
}

std::vector<StepSubmission> propose(Reading reading, const Config& config,
                                    const Workspace& workspace, SubmitListener& listener) {
  pass_on(reading, listener);
  std::vector<Definition> parts = split_into_steps(std::move(reading.definition));
  Remarks of_targets;
  const Config whole = with_chosen_targets(config, parts, workspace, of_targets);
  pass_on(of_targets, listener);
  const std::optional<std::string> obstacle =
      reading.obstacle ? reading.obstacle : of_targets.obstacle;
  std::vector<StepSubmission> submissions;
  std::vector<const Step*> steps;
  for (Definition& part : parts) {
    apply_target_defaults(part, whole);
    part.parser = {};
    part.target_overrides = {};
    Remarks of_command;
    take_sweeps_from_hydra(part, workspace, of_command);
    pass_on(of_command, listener);
    const StepSubmission& submission = submissions.emplace_back(
        fitted_to_script(std::move(part), whole, workspace, obstacle, listener));
    const Experiment& experiment = submission.context()->experiment;
    pass_on({.warnings = experiment.warnings}, listener);
    pass_on({.warnings = config.policy ? check_policy(*config.policy, experiment)
                                       : check_without_policy(experiment)},
            listener);
    tell_of_idle_clouds(submission);
    steps.push_back(&submission.context()->step());
  }
  std::vector<StepSubmission> ordered;
  for (const std::size_t place : order_steps(steps)) {
    ordered.push_back(std::move(submissions[place]));
  }
  return ordered;
}

void warn_of_unused_gpus(std::vector<StepSubmission>& steps) {
  if (std::ranges::none_of(
          steps, [](const StepSubmission& one) { return one.context()->step().mentions_gpus; })) {
    steps.front().warn_of_unused_gpus();
  }
}

Followed check(std::vector<StepSubmission>& steps) {
  const Experiment& first = steps.front().context()->experiment;
  Followed followed{.experiments = {first.name}, .only_current = first.only_adds};
  for (StepSubmission& submission : steps) {
    submission.require_launchable();
    submission.consult_cluster();
    submission.for_each_example([&](const PlannedTrial& trial) {
      submission.require_runnable(trial);
      if (first.only_adds && !first.step.is_deferred()) {
        followed.trials.push_back(trial.id);
      }
    });
  }
  followed.only_current = followed.only_current && followed.trials.empty();
  return followed;
}

std::optional<std::string> find_obstacle(std::vector<StepSubmission>& steps) {
  std::optional<std::string> obstacle;
  const auto note_obstacle = [&obstacle](const auto& check) {
    try {
      if (!obstacle) {
        check();
      }
    } catch (const Error& error) {
      obstacle = error.what();
    }
  };
  for (StepSubmission& submission : steps) {
    submission.for_each_example([&](const PlannedTrial& trial) {
      resources_of(submission.context()->step(), trial.params);
      note_obstacle([&] { submission.require_runnable(trial); });
    });
    note_obstacle([&] { submission.require_launchable(); });
  }
  return obstacle;
}

DefinitionRow freeze(const StepSubmission& submission, const std::string& new_copy) {
  const StepContext& context = *submission.context();
  return {.token = unique_token(),
          .document = encode_definition(submission.definition()),
          .snapshot = take_snapshot(submission.contexts(), new_copy, submission.listener()),
          .code = record_code_version(context.folder,
                                      spec_files_of(submission.definition(), context.workspace),
                                      context.variables, context.workspace)};
}

SubmitRequest freeze(const Project& project, const std::vector<StepSubmission>& steps,
                     const std::vector<CodeAnswer>& answers, bool force) {
  SubmitRequest request{.caller = project.caller(), .force = force};
  // The steps of a pipeline share their copy, so one that runs again by itself stays in it.
  const bool starts_anew =
      force || !steps.front().context()->step().reuse || !answers.front().reason_to_rerun.empty();
  const std::string new_copy = starts_anew ? unique_token() : "";
  for (std::size_t place = 0; place < steps.size(); ++place) {
    DefinitionRow& row = request.definitions.emplace_back(freeze(steps[place], new_copy));
    row.kept_code = answers[place].kept;
    row.reason_to_rerun = answers[place].reason_to_rerun;
  }
  return request;
}

void announce(std::vector<StepSubmission>& steps, const Receipt& receipt) {
  SubmitListener& listener = steps.front().listener();
  const StepContext& context = *steps.front().context();
  listener.note(fmt::format("{}: {}", context.experiment.name, describe_work(steps, receipt)));
  if (receipt.finished < receipt.asked || steps.size() > 1 || context.step().is_deferred()) {
    warn_of_unused_gpus(steps);
    if (const std::optional<std::string> warning = logout_warning("/", context.variables)) {
      listener.warn(*warning);
    }
  }
}

}  // namespace sweepq

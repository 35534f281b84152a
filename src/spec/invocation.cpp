#include "spec/invocation.h"

#include "spec/ancestry.h"
#include "spec/base_config/base_config.h"
#include "spec/envvar.h"
#include "spec/job_list.h"
#include "spec/messages.h"
#include "spec/patterns.h"
#include "spec/prelude.h"
#include "spec/render_mounts.h"
#include "spec/renderer.h"
#include "spec/script_job.h"
#include "spec/shell_failures.h"
#include "spec/wrappers.h"

namespace sweepq {
namespace {

Words command_words(const Step& step, const Renderer& renderer, const Bindings& bindings) {
  if (step.jobs) {
    return {"bash", "-c", step.jobs->submit_line(step.jobs->index_of(bindings.attempt.trial))};
  }
  if (step.recipe.script) {
    return {"sbatch", step.recipe.script->file};
  }
  return renderer.command(command_for(step.recipe, bindings));
}

/// Its launcher reads no variable, so two on a host would both take 29500. Of two such flags the
/// later wins, which is the user's.
void give_deepspeed_its_port(Words& words, bool is_script, int port) {
  const std::string flag = "--master_port=" + std::to_string(port);
  if (is_script && words.back().find("deepspeed ") != std::string::npos) {
    words.back().insert(0, "deepspeed() { command deepspeed " + flag + R"( "$@"; }; )");
  } else if (Path(words.front()).filename() == "deepspeed") {
    words.insert(words.begin() + 1, flag);
  }
}

void dry_run(const Step& step, const Params& params) {
  Bindings bindings{.attempt = {.number = 1},
                    .trial_dir = "/trial",
                    .workspace = "/project/.sweepq",
                    .folder = "/project",
                    .frozen_folder = step.snapshot ? std::optional<Path>("/frozen") : std::nullopt,
                    .host_gpu_ids = {"0"},
                    .home = "/home",
                    .stand_in = "1"};
  const Invocation first = render_invocation(step, params, bindings);
  if (first.done_when && first.done_when->kind == Condition::Kind::log) {
    check_regex(first.done_when->text, std::get<Template>(step.recipe.done_when->text).where);
  }
  checkpoint_glob(step, params, bindings);
  if (runs_script(step)) {
    render_script_job(step, params, bindings);
  }
  if (step.recipe.resuming_command) {
    bindings.attempt.number = 2;
    bindings.checkpoint = "/trial/checkpoint";
    if (runs_script(step)) {
      render_script_job(step, params, bindings);
    } else {
      render_invocation(step, params, bindings);
    }
  }
}

}  // namespace

bool follows_earlier_work(const Bindings& bindings) {
  return bindings.attempt.number > 1 || bindings.is_requeued || parent_in(bindings.origin);
}

const Command& command_for(const Recipe& recipe, const Bindings& bindings) {
  const bool resumes = recipe.resuming_command && !bindings.has_lost_checkpoints &&
                       follows_earlier_work(bindings) &&
                       (bindings.checkpoint || (!recipe.checkpoint && !recipe.finds_checkpoints()));
  return resumes ? *recipe.resuming_command : recipe.command;
}

Invocation render_invocation(const Step& step, const Params& params, const Bindings& bindings) {
  const Recipe& recipe = step.recipe;
  const Renderer renderer(step, params, bindings);
  const Command& command = command_for(recipe, bindings);
  const Path& start = bindings.frozen_folder ? *bindings.frozen_folder : bindings.folder;
  Invocation invocation{.command = command_words(step, renderer, bindings),
                        .prelude = renderer.prelude(recipe.environment),
                        .workdir = recipe.workdir ? renderer.path(*recipe.workdir, start) : start,
                        .start_when = renderer.condition(recipe.start_when),
                        .done_when = renderer.condition(recipe.done_when),
                        .time_limit = step.resources.for_trial(params).time};
  if (invocation.command.empty() || invocation.command.front().empty()) {
    throw Error(command.words.empty() ? step.space.where : command.words.front().where,
                "the command names no program", "begin it with the program to run");
  }
  for (const auto& [name, value] : recipe.environment.variables) {
    invocation.env.emplace_back(name, renderer.text(value));
  }
  for (const StageTemplate& input : recipe.stage) {
    invocation.stage.push_back(renderer.staged_input(input));
  }
  add_container_and_mounts(invocation, recipe, renderer, bindings);
  Words words = bindings.variables == nullptr || envvars_in(command).empty()
                    ? invocation.command
                    : renderer.command(fill_envvars(command, *bindings.variables));
  invocation.has_srun = std::ranges::any_of(words, has_srun);
  if (bindings.reads_wrappers && !recipe.arguments.is_verbatim) {
    Wrappers wrappers(invocation.workdir, {bindings.workspace.parent_path(), start});
    words = wrappers.guard(std::move(words));
    std::ranges::copy(wrappers.variables(), std::back_inserter(invocation.env));
    invocation.has_srun = invocation.has_srun || wrappers.has_srun();
  }
  if (command.script && !recipe.arguments.is_verbatim) {
    words.back() = ending_at_failure(words.back());
  }
  give_deepspeed_its_port(words, command.script.has_value(), bindings.port);
  if (invocation.prelude.is_empty()) {
    invocation.argv = std::move(words);
  } else if (command.script) {
    invocation.argv = script_after(invocation.prelude, words.back());
  } else {
    invocation.argv = program_after(invocation.prelude, words);
  }
  return invocation;
}

std::optional<std::string> checkpoint_glob(const Step& step, const Params& params,
                                           const Bindings& bindings) {
  if (!step.recipe.checkpoint) {
    return std::nullopt;
  }
  const Template& text = *step.recipe.checkpoint;
  std::string glob = Renderer(step, params, bindings).pattern(text, glob_quote);
  if (text.source.starts_with("{trial_dir}/")) {
    glob.erase(0, glob.find_first_not_of('/', glob_quote(bindings.trial_dir.native()).size()));
  }
  const Reach reach = reach_of(glob);
  if (glob.starts_with('/') || text.source.starts_with("~/") || reach.up > 0 || reach.down == 0) {
    throw Error(text.where, "the pattern " + in_quotes(glob) + " leads out of the trial's folder",
                "have the script save its checkpoints under {trial_dir}");
  }
  return glob;
}

std::string render_glob(const Template& text, const Path& start, const Step& step,
                        const Params& params, const Bindings& bindings) {
  return Renderer(step, params, bindings).glob(text, start);
}

Condition render_condition(const ConditionTemplate& condition, const Step& step,
                           const Params& params, const Bindings& bindings) {
  return Renderer(step, params, bindings).condition(condition).value();
}

void check_trial(const Step& step, const Params& params) {
  for (const auto& [name, where] : step.recipe.required) {
    if (find_value(params, name) == nullptr) {
      throw MissingValue(where, name);
    }
  }
  if (step.recipe.config) {
    step.recipe.config->fill(params, step.recipe.arguments.quoted_texts);
  }
  if (step.is_choosy) {
    dry_run(step, params);
  }
  if (!step.resources.varying.empty()) {
    const Resources resources = step.resources.for_trial(params);
    if (!step.has_other_targets) {
      require_offered(resources, step);
    }
  }
}

}  // namespace sweepq

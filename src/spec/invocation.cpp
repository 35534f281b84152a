#include "spec/invocation.h"

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "base/text.h"
#include "base/workspace.h"
#include "spec/job_list.h"
#include "spec/messages.h"
#include "spec/patterns.h"
#include "spec/prelude.h"
#include "spec/script_job.h"
#include "spec/slurm_target.h"
#include "spec/trial_scope.h"

namespace sweepq {
namespace {

/// How far a path leads down and up.
struct Reach {
  int down = 0;
  int up = 0;
};

Reach reach_of(std::string_view path) {
  Reach reach;
  for (const std::string_view part : split(path, '/')) {
    if (part == "..") {
      ++reach.up;
    } else if (!part.empty() && part != ".") {
      ++reach.down;
    }
  }
  return reach;
}

/// Fills in one attempt's templates, each in the way that its use calls for.
class Renderer {
 public:
  Renderer(const Step& step, const Params& params, const Bindings& bindings)
      : bindings_(bindings), scope_(step, params, bindings) {}

  std::string text(const Template& text) const { return fill(text, resolver()); }
  Words command(const Command& command) const { return fill(command, resolver()); }

  /// Absolute, and with no `.`, `..` or final `/`.
  Path path(const Template& path, const Path& start) const {
    const Path normal = (start / with_home(path)).lexically_normal();
    return normal.has_filename() ? normal : normal.parent_path();
  }

  StagedInput staged_input(const StageTemplate& input) const {
    refuse_steering(input.to);
    return {path(input.from, bindings_.folder), path(input.to, bindings_.folder), input.cleanup};
  }

  std::optional<Condition> condition(const std::optional<ConditionTemplate>& condition) const {
    if (!condition) {
      return std::nullopt;
    }
    if (const auto* script = std::get_if<ShellTemplate>(&condition->text)) {
      return Condition{condition->kind, script->fill(resolver())};
    }
    const auto& test = std::get<Template>(condition->text);
    if (condition->kind == Condition::Kind::file) {
      return Condition{condition->kind, with_home(test)};
    }
    return Condition{condition->kind, pattern(test, regex_quote)};
  }

  Prelude prelude(const Environment& environment) const {
    Prelude prelude;
    for (const ShellTemplate& lines : environment.setup) {
      prelude.setup.push_back(lines.fill(resolver()));
    }
    if (environment.venv) {
      prelude.venv = path(*environment.venv, bindings_.folder);
    }
    if (environment.conda) {
      prelude.conda = text(*environment.conda);
      if (prelude.conda->find('/') != std::string::npos) {
        prelude.conda = path(*environment.conda, bindings_.folder);
      }
    }
    if (environment.packages) {
      prelude.packages = packages(*environment.packages);
    }
    for (const std::string& name : environment.stand_ins) {
      prelude.python_folders.push_back(Workspace(bindings_.workspace).stand_ins() / name);
    }
    return prelude;
  }

  /// Values match only themselves, unless they are raw.
  std::string pattern(const Template& text, std::string (*quote)(std::string_view)) const {
    return fill(text, [&](const Placeholder& placeholder, const SourcePosition& where) {
      Words words = scope_(placeholder, where);
      if (!placeholder.is_raw()) {
        std::ranges::transform(words, words.begin(), quote);
      }
      return words;
    });
  }

  std::string glob(const Template& text, const Path& start) const {
    std::string filled = pattern(text, glob_quote);
    if (text.source.starts_with("~/")) {
      return filled.replace(0, 1, glob_quote(with_home(parse_template("~", text.where))));
    }
    return Path(glob_quote(start.native())) / filled;
  }

 private:
  Resolver resolver() const { return std::cref(scope_); }

  Packages packages(const PackageTemplates& wanted) const {
    const auto words = [this](const std::vector<Template>& items) {
      Words all;
      for (const Template& item : items) {
        std::ranges::move(fill_words(item, resolver()), std::back_inserter(all));
      }
      return all;
    };
    return {.pip = words(wanted.pip),
            .conda = words(wanted.conda),
            .python_version = wanted.python_version ? text(*wanted.python_version) : "",
            .start = bindings_.folder,
            .workspace = bindings_.workspace};
  }

  std::string with_home(const Template& path) const {
    std::string filled = text(path);
    if (path.source != "~" && !path.source.starts_with("~/")) {
      return filled;
    }
    const char* ours = std::getenv("HOME");
    if (!bindings_.home && ours == nullptr) {
      throw Error(path.where, "HOME is not set, so ~ means nothing", "write the whole path");
    }
    return filled.replace(0, 1, bindings_.home ? bindings_.home->c_str() : ours);
  }

  /// We overwrite and delete this path, so `..` or an empty value must not move it to a folder
  /// above the one that an ordinary name would give.
  void refuse_steering(const Template& path) const {
    const std::string actual = text(path);
    const Reach reach = reach_of(actual);
    const Reach usual =
        reach_of(fill(path, [this](const Placeholder& placeholder, const SourcePosition& where) {
          return scope_.is_param(placeholder) ? Words{"name"} : scope_(placeholder, where);
        }));
    if (reach.up > usual.up || reach.down < usual.down) {
      throw Error(path.where, "a value steers this path upward, to " + in_quotes(actual),
                  "give values that are plain names, or use {trial} in their place");
    }
  }

  const Bindings& bindings_;
  TrialScope scope_;
};

Words command_words(const Step& step, const Renderer& renderer, const Bindings& bindings) {
  if (step.jobs) {
    return {"bash", "-c", step.jobs->submit_line(step.jobs->index_of(bindings.attempt.trial))};
  }
  if (step.recipe.script) {
    return {"sbatch", step.recipe.script->file};
  }
  return renderer.command(command_for(step.recipe, bindings));
}

void dry_run(const Step& step, const Params& params) {
  Bindings bindings{.attempt = {.number = 1},
                    .trial_dir = "/trial",
                    .folder = "/project",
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

const Command& command_for(const Recipe& recipe, const Bindings& bindings) {
  const bool resumes = recipe.resuming_command &&
                       (bindings.attempt.number > 1 || bindings.is_requeued) &&
                       (!recipe.checkpoint || bindings.checkpoint);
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
  if (!recipe.environment.needs_shell()) {
    invocation.argv = invocation.command;
  } else if (command.script) {
    invocation.argv = script_after(invocation.prelude, invocation.command.back());
  } else {
    invocation.argv = program_after(invocation.prelude, invocation.command);
  }
  for (const auto& [name, value] : recipe.environment.variables) {
    invocation.env.emplace_back(name, renderer.text(value));
  }
  for (const StageTemplate& input : recipe.stage) {
    invocation.stage.push_back(renderer.staged_input(input));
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
  if (step.is_choosy) {
    dry_run(step, params);
  }
  if (!step.resources.varying.empty()) {
    require_offered(step.resources.for_trial(params), step);
  }
}

}  // namespace sweepq

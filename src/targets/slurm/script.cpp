#include "targets/slurm/script.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "runner/conditions.h"
#include "runner/folder.h"
#include "runner/log_reader.h"
#include "runner/metric_text.h"
#include "targets/slurm/options.h"
#include "targets/thread_limits.h"

namespace sweepq {
namespace {

std::optional<std::string> last_id_in_log(const ScriptJob& script) {
  std::optional<std::string> last;
  if (script.job_id_pattern && script.log) {
    const auto pattern = compile_line_pattern(*script.job_id_pattern);
    LogReader(*script.log).read(/*is_complete=*/true, [&](std::string_view lines) {
      re2::StringPiece rest(lines.data(), lines.size());
      for (std::string id; RE2::FindAndConsume(&rest, *pattern, &id) && !id.empty();) {
        last = id;
      }
    });
  }
  return last;
}

AttemptFolder folder_of(const Job& job) {
  return AttemptFolder(job.context->workspace.attempt_dir(job.attempt));
}

Bindings stand_in_bindings(const Job& job) {
  Bindings bindings = bindings_of(job);
  bindings.nodes = job.resources.nodes;
  // The node is not known yet, so a port is only likely to be free there.
  constexpr std::uint64_t first_port = 12000;
  bindings.port =
      static_cast<int>(first_port + (static_cast<std::uint64_t>(job.attempt.trial) % 20000));
  for (int gpu = 0; gpu < job.resources.gpus; ++gpu) {
    bindings.host_gpu_ids.push_back(std::to_string(gpu));
  }
  return bindings;
}

/// Slurm says which GPUs the job sees.
bool is_ours_to_set(const std::string& name) {
  return name != "CUDA_VISIBLE_DEVICES";
}

}  // namespace

std::string standalone_script(const Job& job) {
  const StepContext& context = *job.context;
  const Bindings bindings = stand_in_bindings(job);
  const AttemptRequest request = make_request(job, bindings);
  if (request.container || !request.mounts.empty()) {
    throw Error("a script that runs without sweepq cannot have a container or mounts",
                "use `sweepq run`, or write a `template` that starts the container itself");
  }
  std::vector<std::string> options = sbatch_options(slurm_rules_of(context), job.resources, {});
  options.insert(options.begin(), "--job-name=" + context.experiment.name);

  std::string script = "#!/bin/bash\n";
  for (const std::string& option : options) {
    const std::size_t value_start = option.starts_with('-') ? option.find('=') + 1 : 0;
    script += fmt::format("#SBATCH {}{}\n", option.substr(0, value_start),
                          quote_for_directive(option.substr(value_start)));
  }
  script += "\nset -e\n";
  for (const auto& [name, value] : request.variables) {
    script += is_ours_to_set(name) ? fmt::format("export {}={}\n", name, shell_quote(value)) : "";
  }
  script += fmt::format("mkdir -p {} {}\ncd {}\n", shell_quote(bindings.trial_dir.native()),
                        shell_quote(folder_of(job).path().native()), shell_quote(request.workdir));
  for (const auto& [path, text] : request.files) {
    script += fmt::format("mkdir -p {}\nprintf %s {} > {}\n",
                          shell_quote(Path(path).parent_path().native()), shell_quote(text),
                          shell_quote(path));
  }
  if (job.resources.nodes == 1) {
    return script + fmt::format("exec {}\n", shell_join(request.argv));
  }
  // Each node has a command of its own, and only the allocation knows the first node's name.
  constexpr std::string_view master = "MASTER-ADDR-OF-THIS-JOB";
  std::string ranks = "export NODE_RANK=$SLURM_NODEID RANK=$SLURM_NODEID\ncase $NODE_RANK in\n";
  for (Bindings rank = bindings; rank.node_rank < rank.nodes; ++rank.node_rank) {
    rank.master_addr = master;
    ranks += fmt::format("  {}) set -- {} ;;\n", rank.node_rank,
                         shell_join(make_request(job, rank).argv));
  }
  ranks += fmt::format("esac\nexec \"${{@//{}/$MASTER_ADDR}}\"", master);
  return script + fmt::format(
                      "export MASTER_ADDR=$(hostname) NNODES={0} WORLD_SIZE={0}\n"
                      "exec srun --kill-on-bad-exit=1 bash -c {1}\n",
                      job.resources.nodes, shell_quote(ranks));
}

std::vector<std::string> directives_of(const std::string& text) {
  static const RE2 word(R"(\s*((?:[^\s"'#\\]|\\.|"[^"]*"|'[^']*')+))");
  static const RE2 quoting(R"re(\\(.)|"([^"]*)"|'([^']*)')re");
  constexpr std::string_view marker = "#SBATCH";
  std::vector<std::string> words;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty() && !trim(line).starts_with('#')) {
      break;
    }
    re2::StringPiece rest(line.data(), line.starts_with(marker) ? line.size() : 0);
    rest.remove_prefix(std::min(marker.size(), rest.size()));
    for (std::string found; RE2::Consume(&rest, word, &found);) {
      RE2::GlobalReplace(&found, quoting, R"(\1\2\3)");
      words.push_back(found);
    }
  }
  return words;
}

ScriptJob script_job_of(const Job& job) {
  return render_script_job(job.context->step(), job.params,
                           with_checkpoint(job, stand_in_bindings(job)));
}

ChildCommand setting_of(const Job& job, const ScriptJob& script) {
  ChildCommand command{
      .variables = SlurmAccess(job.context->variables, slurm_rules_of(*job.context)).variables,
      .workdir = script.workdir};
  const auto threads = thread_limits(job, {.argv = {script.text}, .variables = script.env});
  for (const auto& variables : {variables_of(job, stand_in_bindings(job)), script.env, threads}) {
    for (const auto& [name, value] : variables) {
      if (is_ours_to_set(name)) {
        command.variables.set(name, value);
      }
    }
  }
  command.variables.set("PWD", script.workdir.native());
  return with_submitters_settings(std::move(command));  // sbatch passes on its umask and limits.
}

std::vector<std::string> clusters_of(const Job& job, const ScriptJob& script) {
  // sbatch takes the last that it meets.
  std::vector<std::string> options = directives_of(script.text);
  const std::vector<std::string>& targets = slurm_rules_of(*job.context).options;
  options.insert(options.end(), targets.begin(), targets.end());
  if (script.submit) {
    std::ranges::copy(directives_of("#SBATCH " + *script.submit), std::back_inserter(options));
  }
  return clusters_named_in(options);
}

Path script_path(const ScriptJob& script, const BatchFolder& folder) {
  return script.file.value_or(folder.script());
}

ChildCommand prepare_script(const Job& job, const ScriptJob& script, const ClusterFacts& facts,
                            const BatchFolder& folder) {
  const AttemptFolder attempt = folder_of(job);
  const Path file = script_path(script, folder);
  make_one_folder(job.context->workspace.trial_dir(job.attempt.trial));
  make_one_folder(attempt.path());
  make_folders(file.parent_path());
  replace_file(file, script.text, private_file);
  replace_file(attempt.path() / "job.sbatch", script.text, private_file);

  // Slurm fails a job whose log has no folder, and says so nowhere.
  const std::vector<std::string> directives = directives_of(script.text);
  const std::optional<std::string> output = option_value(directives, "output", 'o');
  const std::optional<std::string> errors = option_value(directives, "error", 'e');
  for (const Path& log :
       {script.log.value_or(""), Path(output.value_or("")), Path(errors.value_or(""))}) {
    if (!log.empty() && log.parent_path().native().find('%') == std::string::npos) {
      make_folders((script.workdir / log).parent_path());
    }
  }

  ChildCommand command = setting_of(job, script);
  const SlurmRules& rules = slurm_rules_of(*job.context);
  std::vector<std::string> options = sbatch_options(rules, job.resources, facts);
  if (script.submit) {
    // The user's line calls sbatch itself, so the target's options reach it through a function.
    const std::string wrapper =
        fmt::format("sbatch() {{ command sbatch {} \"$@\"; }}\n", shell_join(options));
    command.argv = {"bash", "-c", (options.empty() ? "" : wrapper) + *script.submit};
    return command;
  }
  if (!output && !script.log) {
    options.push_back(output_option(attempt.log()));
  }
  if (!option_value(directives, "open-mode", '\0')) {
    options.emplace_back("--open-mode=append");  // Else a requeue would empty the log.
  }
  if (!option_value(directives, "job-name", 'J')) {
    options.insert(options.begin(), "--job-name=" + job.context->experiment.name);
  }
  command.argv = {"sbatch"};
  command.argv.insert(command.argv.end(), options.begin(), options.end());
  command.argv.push_back(file);
  return command;
}

std::optional<JobRow> find_own_job(const ScriptJob& script, const std::vector<JobRow>& jobs,
                                   const std::function<bool(const JobId&)>& is_taken) {
  const auto find_live = [&](const auto& is_it) -> std::optional<JobRow> {
    const auto found = std::ranges::find_if(jobs, [&](const JobRow& job) {
      return !job.has_ended() && is_it(job) && !is_taken({job.cluster, job.id});
    });
    return found == jobs.end() ? std::nullopt : std::optional(*found);
  };
  if (!find_live([](const JobRow&) { return true; })) {
    return std::nullopt;  // Which saves reading the log.
  }
  const std::optional<std::string> logged = last_id_in_log(script);
  if (auto job = find_live([&](const JobRow& row) { return row.id == logged; })) {
    return job;
  }
  if (auto job =
          find_live([&](const JobRow& row) { return script.file && row.runs(*script.file); })) {
    return job;
  }
  // A job with the name but another script in this project is a sibling: training and evaluation
  // often share a name.
  return find_live([&](const JobRow& row) {
    return !script.name.empty() && row.name == script.name &&
           !(is_inside(row.script, script.workdir) && path_exists(row.script));
  });
}

bool is_done(const Job& job, const ScriptJob& script, const Path& log) {
  const ChildCommand setting = setting_of(job, script);
  return std::ranges::any_of(script.done_when, [&](const Condition& condition) {
    return condition_holds(condition, setting, log);
  });
}

Readiness readiness_of_script(const Job& job) {
  const ScriptJob script = script_job_of(job);
  const Path log = script.log.value_or("");
  if (script.has_own_life && is_done(job, script, log)) {
    return {.is_done = true};
  }
  return {.may_start = !script.start_when ||
                       condition_holds(*script.start_when, setting_of(job, script), log),
          .check_interval = script.check_interval};
}

}  // namespace sweepq

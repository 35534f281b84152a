#include "cli/run_flags.h"

#include <fmt/ranges.h>

#include "cli/flags.h"

namespace sweepq {
namespace {

void add_format_flag(CLI::App& verb, const FormatFlag& flag, ForeignFlags& foreign) {
  using Takes = FormatFlag::Takes;
  const std::string name(flag.name);
  const std::string names =
      flag.short_name.empty() ? name : fmt::format("{},{}", flag.short_name, name);
  const auto keep = [&foreign, &flag, name](const std::string& text) {
    if (flag.takes == Takes::count) {
      parse_count(name, text);
    }
    foreign.values[name].push_back(text);
  };
  if (flag.takes == Takes::nothing) {
    verb.add_flag_callback(names, [keep] { keep(""); }, std::string(flag.help));
    return;
  }
  verb.add_option_function<std::string>(names, keep, std::string(flag.help))
      ->type_name(std::string(flag.operand))
      ->trigger_on_parse(flag.takes == Takes::text_each_time);
}

/// Those that shape the jobs, or else the others.
void add_format_flags(CLI::App& verb, ForeignFlags& foreign, bool shape_jobs) {
  for (const FileFormat* format : foreign_formats()) {
    for (const FormatFlag& flag : format->flags) {
      if (flag.shapes_jobs == shape_jobs) {
        under_heading(heading_for(*format), verb, [&] { add_format_flag(verb, flag, foreign); });
      }
    }
  }
}

void add_objective_flag(CLI::App& verb, const std::string& key, SpecFlags& spec,
                        const std::string& help) {
  const auto keep = [&spec, key](const std::string& text) {
    spec.objectives.emplace_back(key, text);
  };
  verb.add_option_function<std::string>("--" + key, keep, help)
      ->type_name("METRIC")
      ->trigger_on_parse();
}

}  // namespace

std::string heading_for(const FileFormat& format) {
  return fmt::format("For {}", format.noun);
}

void add_reading_flags(CLI::App& verb, RunOptions& run) {
  add_repeated(verb, "--only", "NAME=VALUES", run.spec.only,
               "Just the trials with these values; after the file, NAME=VALUES alone will do");
  const std::vector<std::string_view> names = format_names();
  add_text(verb, "--from", "FORMAT", run.foreign.from,
           fmt::format("{} or {} (default: go by the file's content)",
                       fmt::join(names.begin(), names.end() - 1, ", "), names.back()));
  add_format_flags(verb, run.foreign, /*shape_jobs=*/true);
}

void add_experiment_flags(CLI::App& verb, RunOptions& run) {
  SpecFlags& spec = run.spec;
  add_text(verb, "file", "FILE", spec.file, "The experiment; or give a command after --");
  add_repeated(verb, "-p,--param", "NAME=VALUES", spec.params,
               "a,b,c or 1..5 or log_uniform:1e-5:1e-1");
  add_text(verb, "--rows", "CSV", spec.rows, "A trial for each row");
  add_text(verb, "--seeds", "N", spec.seeds, "Run each point with the seeds 0 to N-1");
  add_text(verb, "--search", "METHOD", spec.search, "grid, random, sobol, tpe, bayes, auto or pbt");
  add_text(verb, "--trials", "N", spec.trials, "How many points to try");
  add_text(verb, "--budget", "UNIT=N", spec.budget, "For all trials: steps=500 or gpu_hours=24");
  add_reading_flags(verb, run);
  add_text(verb, "--name", "NAME", spec.name, "The experiment's name");
  add_text(verb, "--gpus", "N", spec.gpus, "For each trial; 0.5 shares one");
  add_text(verb, "--cpus", "N", spec.cpus, "Cores for each trial");
  add_text(verb, "--memory", "SIZE", spec.memory, "For each trial, such as 8GB");
  add_text(verb, "--time", "TIME", spec.time, "The length of one allocation, such as 4h");
  add_text(verb, "-j,--jobs,--max-jobs", "N", spec.jobs, "Run N at once, whatever the core count");
  add_text(verb, "--target", "NAME,...", spec.target,
           "Where to run, in order of preference (default: local)");
  add_text(verb, "--priority", "WEIGHT", spec.priority, "Against other experiments (default: 1)");
  add_repeated(verb, "--metric", "NAME[=REGEX]", spec.metrics, "A number to read from the output");
  add_objective_flag(verb, "maximize", spec, "Rank by this, highest first; max(NAME) is its best");
  add_objective_flag(verb, "minimize", spec, "Rank by this, lowest first; min(NAME) is its best");
  add_text(verb, "--prune", "METHOD", spec.prune, "Stop poor trials early, as by median or asha");
  add_text(verb, "--retries", "N", spec.retries, "Failed attempts to repeat");
  add_text(verb, "--timeout", "TIME", spec.timeout, "Fail an attempt after this long, such as 20m");
  add_text(verb, "--max-failures", "N", spec.max_failures, "Stop launching after N failed trials");
  add_repeated(verb, "--set", "KEY=VALUE", spec.settings,
               "Any other key, such as grace=2m or target.partition=gpu");
  add_format_flags(verb, run.foreign, /*shape_jobs=*/false);
  verb.add_flag("--force", run.force, "Run finished trials again, from empty folders");
  add_text(verb, "--on-change", "rerun|keep", run.on_change,
           "What to do with finished trials whose code has changed (default: ask)");
}

void add_replay_flags(CLI::App& verb, ReplayOptions& replay) {
  add_text(verb, "--trace", "FILE", replay.trace, "Submit a trace's jobs as they arrive");
  add_text(verb, "--time-scale", "X", replay.time_scale, "Multiply arrival times by X");
  add_text(verb, "--window-start", "N", replay.window_start, "Measure from job N on");
  add_count(verb, "--window-end", replay.window_end, "End with the jobs before N");
  add_count(verb, "--expected-workers", replay.expected_workers, "First wait for N GPUs");
  add_count(verb, "--max-rounds", replay.max_rounds, "Stop after N rounds");
  add_text(verb, "--data-dir", "DIR", replay.data_dir, "What %s in a command stands for");
  add_text(verb, "--timeline", "CSV", replay.timeline, "Write each job's attempts here");
}

}  // namespace sweepq

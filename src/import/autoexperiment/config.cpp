#include "import/autoexperiment/config.h"

#include <algorithm>
#include <array>
#include <functional>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "import/autoexperiment/interpolation.h"
#include "import/autoexperiment/roster.h"
#include "import/autoexperiment/selection.h"
#include "import/autoexperiment/substitution.h"
#include "import/translation.h"
#include "spec/config.h"
#include "spec/flags.h"
#include "spec/job_list.h"

namespace sweepq::autoexperiment {
namespace {

constexpr std::uint64_t most_jobs = 200'000;

void find_script_keys(const Node& node, std::set<std::string_view>& found) {
  if (node.key == "params" || node.key == "env" || node.key == "steps") {
    return;  // In a file of our own, any name may stand under these.
  }
  if (std::ranges::find(script_keys, node.key) != script_keys.end()) {
    found.insert(node.key);
  }
  for (const Node& child : node.children) {
    find_script_keys(child, found);
  }
}

void apply_fix(Node& config, const std::string& fix) {
  check_flag_text(fix, "--fix");
  const std::size_t equals = fix.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw Error({"--fix"}, in_quotes(fix) + " is not of the form key=value",
                "write it like -f lr=0.1");
  }
  config.set(fix.substr(0, equals), text_node(fix.substr(equals + 1), {"--fix"}));
}

Node load(const ReadRequest& request) {
  Node config = parse_foreign_file(request.flags.file.value(), request.current_folder);
  if (!config.is_map()) {
    throw Error(config.where, "this file is not an autoexperiment config",
                "write keys such as `template: job.sbatch`");
  }
  for (const std::string& fix : request.foreign.all("--fix")) {
    apply_fix(config, fix);
  }
  return interpolate(config);
}

/// Visits every job, and says whether it is selected.
void for_each_job(const ReadRequest& request, Remarks& remarks,
                  const std::function<void(const JobVariables&, bool)>& visit) {
  const SpecFlags& flags = request.flags;
  const Node config = load(request);
  const Expansion expansion(config);
  if (expansion.size() == 0) {
    throw Error({*flags.file}, "an empty list leaves no jobs", "fill it in, or remove its key");
  }
  if (expansion.size() > most_jobs) {
    throw Error({*flags.file}, "there would be more than " + std::to_string(most_jobs) + " jobs",
                "list fewer values, or pin some with --fix");
  }
  Selection selection(flags.only, request.foreign.last("--filter-cmd"));
  Substitution substitution(remarks.warnings);
  for (std::uint64_t index = 0; index < expansion.size(); ++index) {
    JobVariables job = expansion.job(index);
    substitution.apply(job);
    visit(job, selection.takes(job));
  }
  selection.require_some();
}

void refuse_our_own_flags(const SpecFlags& flags) {
  const auto refuse = [](bool is_given, const std::string& flag, std::string_view advice) {
    if (is_given) {
      throw Error(flag + " does not apply to an autoexperiment config", advice);
    }
  };
  refuse(!flags.command.empty(), "a command after --", "its template says what runs");
  refuse(!flags.params.empty(), "-p", "set a key with --fix key=value, or filter with key=a,b");
  refuse(flags.rows.has_value(), "--rows", "list the rows as a group in the config");
  refuse(flags.seeds.has_value(), "--seeds", "list the seeds in the config");
  refuse(flags.search.has_value(), "--search", "pick jobs with filters such as key=a,b");
  refuse(flags.budget.has_value(), "--budget", "pick jobs with filters such as key=a,b");
  refuse(flags.trials.has_value(), "--trials", "pick jobs with filters such as key=a,b");
  refuse(flags.gpus.has_value(), "--gpus", "ask for them in the template");
  refuse(flags.cpus.has_value(), "--cpus", "ask for them in the template");
  refuse(flags.memory.has_value(), "--memory", "ask for it in the template");
  refuse(flags.time.has_value(), "--time", "set --time in the template");
  refuse(flags.timeout.has_value(), "--timeout", "set --time in the template");
  refuse(flags.prune.has_value(), "--prune", "its jobs end by its own conditions");
  refuse(!flags.settings.empty(), "--set", "set a key with --fix key=value");
}

/// The keys of our own that go with a list of jobs.
Node step_keys(const SpecFlags& flags) {
  const SourcePosition where{*flags.file};
  Node step = Node::map(where);
  step.set("target", Node::scalar(std::string(implicit_slurm_target), where));
  step.set("max_attempts", Node::scalar("1000", where));
  apply_flags(step, flags);
  return step;
}

/// Whether the file has keys that only such a config would have.
bool is_config(const Node& file) {
  std::set<std::string_view> found;
  find_script_keys(file, found);
  // `template` alone is one of our keys too, but only at the top.
  return found.size() > 1 || (found.contains("template") && file.find("template") == nullptr &&
                              file.find("command") == nullptr);
}

Reading read_config(const ReadRequest& request) {
  const SpecFlags& flags = request.flags;
  const ForeignFlags& foreign = request.foreign;
  refuse_our_own_flags(flags);
  const Path folder = path_from_project(request.current_folder, request.project);
  Reading reading;
  Roster roster({flags.file.value()}, request.current_folder, folder, reading);
  for_each_job(request, reading, [&roster](const JobVariables& job, bool is_selected) {
    roster.add(job, is_selected);
  });

  const std::shared_ptr<JobList> jobs = roster.finish();
  jobs->is_partial = !flags.only.empty() || foreign.has("--fix") || foreign.has("--filter-cmd");
  if (const auto attempts = foreign.last("--max-start-attempts")) {
    jobs->max_deferrals = static_cast<int>(parse_integer(*attempts).value());
  }
  reading.definition = {
      .document = step_keys(flags),
      .file = file_from_project(request.current_folder / *flags.file, request.project),
      .folder = folder,
      .jobs = jobs};
  return reading;
}

std::vector<std::string> command_for_each_job(const std::string& command,
                                              const ReadRequest& request, Remarks& remarks) {
  std::vector<std::string> lines;
  for_each_job(request, remarks, [&](const JobVariables& job, bool is_selected) {
    if (is_selected) {
      lines.push_back(join(fill_strictly(command, {"the command"}, job), ""));
    }
  });
  return lines;
}

constexpr auto own_flags = std::to_array<FormatFlag>({
    {.name = "--fix",
     .short_name = "-f",
     .operand = "KEY=VALUE",
     .help = "Set a top-level key",
     .shapes_jobs = true,
     .advice = "set a parameter with -p name=value"},
    {.name = "--filter-cmd",
     .takes = FormatFlag::Takes::text,
     .operand = "COMMAND",
     .help = "Just the jobs for which this exits with 0",
     .shapes_jobs = true,
     .advice = "pick trials with --only name=a,b"},
    {.name = "--max-start-attempts",
     .takes = FormatFlag::Takes::count,
     .operand = "N",
     .help = "Skip a job whose start condition has failed N times"},
});

}  // namespace

constexpr FileFormat file_format{
    .name = "autoexperiment",
    .noun = "an autoexperiment config",
    .flags = own_flags,
    .matches_document = is_config,
    .read = read_config,
    .why_not_convertible =
        "our files have no keys for its own script paths, submit commands and adoption of jobs",
    .command_for_each_job = command_for_each_job};

}  // namespace sweepq::autoexperiment

#include "targets/slurm/commands.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>
#include <tuple>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace sweepq {
namespace {

/// Job names and paths may hold anything that is likely.
constexpr char separator = '\x1f';

bool contains_any(std::string_view text, std::initializer_list<std::string_view> pieces) {
  return std::ranges::any_of(
      pieces, [&](std::string_view piece) { return text.find(piece) != std::string_view::npos; });
}

bool would_mislead(std::string_view name) {
  constexpr std::array says_where{"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT"};
  constexpr std::array others{"SBATCH_ARRAY_INX",   "SBATCH_WAIT",          "SBATCH_OUTPUT",
                              "SBATCH_ERROR",       "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                              "GPU_DEVICE_ORDINAL", "SWEEPQ_TOKEN"};
  const bool is_slurms = name.starts_with("SLURM") || name.starts_with("SQUEUE_") ||
                         name.starts_with("SCANCEL_") || name.starts_with("SINFO_") ||
                         name.starts_with("SACCT_");
  return is_slurms ? !is_among(name, says_where) : is_among(name, others);
}

std::string format_option(std::initializer_list<std::string_view> fields) {
  std::vector<std::string> columns;
  for (const std::string_view field : fields) {
    columns.push_back(fmt::format("{}:0{}", field, separator));  // Width 0 neither pads nor cuts.
  }
  return "--Format=" + join(columns, ",");
}

template <class Number>
Number number_in(std::string_view text) {
  // sinfo writes `64+` where the nodes of one line differ.
  const std::string_view digits = trim(text).substr(0, trim(text).find('+'));
  return static_cast<Number>(parse_integer(digits).value_or(0));
}

std::vector<std::pair<std::string, int>> gpus_in(std::string_view gres) {
  static const RE2 entry(R"((?:^|,)(?:gres[:/])?gpu:(?:([^:,(]+):)?(\d+))");
  std::vector<std::pair<std::string, int>> gpus;
  re2::StringPiece rest(gres.data(), gres.size());
  for (std::pair<std::string, int> found;
       RE2::FindAndConsume(&rest, entry, &found.first, &found.second);) {
    gpus.push_back(found);
  }
  return gpus;
}

/// A wait status before Slurm 23.02, and `STATUS:SIGNAL` since.
int exit_code_in(std::string_view text) {
  const auto parts = split(text, ':');
  if (parts.size() == 1) {
    return exit_code_of(number_in<int>(text));
  }
  const int signal = number_in<int>(parts[1]);
  return signal == 0 ? number_in<int>(parts[0]) : 128 + signal;
}

std::vector<JobRow> look_up_ended_jobs(const SlurmAccess& slurm, const std::string& cluster,
                                       const std::set<JobId>& jobs) {
  std::vector<std::string> ids;
  for (const JobId& job : jobs) {
    if (job.cluster == cluster) {
      ids.push_back(job.number);
    }
  }
  if (ids.empty()) {
    return {};
  }
  // By id, since sacct otherwise looks no further back than midnight.
  const Finished sacct =
      slurm.on(cluster).run({"sacct", "--noheader", "--parsable2", "--allocations",
                             "--format=JobID,State,ExitCode", "--jobs=" + join(ids, ",")},
                            30s);
  return parse_sacct(sacct.output);
}

}  // namespace

std::vector<std::string> clusters_named_in(std::span<const std::string> options) {
  const std::string list = option_value(options, "clusters", 'M')
                               .value_or(option_value(options, "cluster", 'M').value_or(""));
  const auto names = split(list, ',');
  return list.empty() ? std::vector<std::string>()
                      : std::vector<std::string>(names.begin(), names.end());
}

SlurmAccess SlurmAccess::on(const std::string& cluster) const {
  SlurmAccess there = *this;
  if (!cluster.empty()) {
    there.clusters = {cluster};
  }
  return there;
}

SlurmAccess::SlurmAccess(const Variables& submitters, const SlurmRules& rules)
    : variables(submitters), clusters(clusters_named_in(rules.options)) {
  for (const std::string& entry : submitters.entries()) {
    if (const std::string name = entry.substr(0, entry.find('=')); would_mislead(name)) {
      variables.unset(name);
    }
  }
}

Finished SlurmAccess::run(std::vector<std::string> argv, Duration time_limit) const {
  if (!clusters.empty()) {
    argv.insert(argv.begin() + 1, "--clusters=" + clusters.front());
  }
  try {
    return run_command({.argv = std::move(argv), .variables = variables}, time_limit);
  } catch (const Error& error) {
    return {.exit_code = 127, .errors = error.what()};
  }
}

std::string JobRow::full_id() const {
  return task ? fmt::format("{}_{}", id, *task) : id;
}

bool JobRow::runs(const Path& path) const {
  // Slurm keeps the path as it was spelled, with the script's arguments after it.
  const std::string normal = Path(script).lexically_normal();
  return normal == path.native() || normal.starts_with(path.native() + ' ');
}

bool JobRow::has_ended() const {
  constexpr std::array final_states{"BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE", "FAILED",
                                    "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};
  return is_among(state, final_states);
}

bool JobRow::is_running() const {
  constexpr std::array states{"RUNNING",   "COMPLETING", "SIGNALING",
                              "STAGE_OUT", "STOPPED",    "SUSPENDED"};
  return is_among(state, states);
}

bool JobRow::is_stuck_after_failed_launch() const {
  // Its words are joined by spaces or by underscores, depending on the version.
  return state == "PENDING" && reason.starts_with("launch") && reason.ends_with("held");
}

std::string JobRow::describe_wait() const {
  const bool has_reason = !reason.empty() && reason != "None";
  return fmt::format("Slurm job {} is pending{}", full_id(), has_reason ? " (" + reason + ")" : "");
}

JobIndex::JobIndex(std::span<const JobRow> jobs) {
  const auto weight = [](const JobRow& row) {
    return std::tuple(row.is_running(), !row.has_ended(), row.state != "COMPLETED");
  };
  for (const JobRow& job : jobs) {
    for (const std::string& id : {job.id, job.full_id()}) {
      if (const JobRow*& row = rows_[{job.cluster, id}];
          row == nullptr || weight(job) > weight(*row)) {
        row = &job;
      }
    }
  }
}

const JobRow* JobIndex::find(const std::string& id, const std::string& cluster) const {
  const auto found = rows_.find({cluster, id});
  return found == rows_.end() ? nullptr : found->second;
}

QueueView view_queue(const SlurmAccess& slurm, std::set<std::string> clusters, std::set<JobId> jobs,
                     Duration time_limit) {
  for (const JobId& job : jobs) {
    clusters.insert(job.cluster);
  }
  QueueView view;
  for (const std::string& cluster : clusters) {
    const Finished squeue =
        slurm.on(cluster).run({"squeue", "--noheader", "--all", "--array", "--states=all",
                               fmt::format("--user={}", ::getuid()),
                               format_option({"ArrayJobID", "ArrayTaskID", "State", "exit_code",
                                              "RestartCnt", "Reason", "Name", "Command"})},
                              time_limit);
    if (!squeue.succeeded()) {
      return {.listing = {.problem = complaint_in(squeue)}};
    }
    for (JobRow& row : parse_squeue(squeue.output)) {
      row.cluster = cluster;
      jobs.erase({cluster, row.id});
      view.listing.jobs.push_back(std::move(row));
    }
    for (JobRow& row : look_up_ended_jobs(slurm, cluster, jobs)) {
      row.cluster = cluster;
      view.accounted.push_back(std::move(row));
    }
  }
  return view;
}

std::vector<JobRow> parse_squeue(std::string_view output) {
  std::vector<JobRow> jobs;
  for (const std::string_view line : split(output, '\n')) {
    std::vector<std::string_view> fields = split(line, separator);
    if (fields.size() < 6 || !parse_integer(trim(fields[0]))) {
      continue;
    }
    fields.resize(8);  // A line break in a name must not make its job look gone.
    const std::optional<std::int64_t> task = parse_integer(trim(fields[1]));
    jobs.push_back({.id = std::string(trim(fields[0])),
                    .task = task ? std::optional(static_cast<int>(*task)) : std::nullopt,
                    .state = std::string(trim(fields[2])),
                    .exit_code = exit_code_in(fields[3]),
                    .requeues = number_in<int>(fields[4]),
                    .reason = std::string(trim(fields[5])),
                    .name = std::string(fields[6]),
                    .script = std::string(trim(fields[7])),
                    .is_in_array = task.has_value()});
  }
  return jobs;
}

std::vector<JobRow> parse_sacct(std::string_view output) {
  static const RE2 row(R"((\d+)(_\d+)?\|([A-Z_]+)[^|]*\|(\d+):(\d+))");
  std::vector<JobRow> jobs;
  for (const std::string_view line : split(output, '\n')) {
    JobRow job;
    std::string task;
    int status = 0;
    int signal = 0;
    if (RE2::FullMatch(std::string(line), row, &job.id, &task, &job.state, &status, &signal)) {
      job.is_in_array = !task.empty();
      job.exit_code = signal == 0 ? status : 128 + signal;
      jobs.push_back(std::move(job));
    }
  }
  return jobs;
}

SubmitAnswer parse_sbatch(std::string_view output) {
  using enum SubmitAnswer::Kind;
  static const RE2 sentence(R"(Submitted batch job (\d+)(?: on cluster (\S+))?)");
  static const RE2 parsable(R"((?:\A|\n)(\d+)(?:;(\S+))?\s*\z)");
  const std::string printed(output);
  if (SubmitAnswer answer{accepted};
      RE2::PartialMatch(printed, sentence, &answer.text, &answer.cluster) ||
      RE2::PartialMatch(printed, parsable, &answer.text, &answer.cluster)) {
    return answer;
  }
  if (trim(output).empty()) {
    return {unconfirmed, ""};
  }

  const std::string text = complaint_in({.exit_code = 1, .errors = printed});
  // What comes before Slurm's own verdict is the site's, and may hold any words.
  const std::size_t start = output.rfind("submission failed");
  const std::string verdict = to_lower(output.substr(start == std::string_view::npos ? 0 : start));
  if (contains_any(verdict, {"timed out", "unable to contact", "zero bytes", "standby",
                             "connection refused", "connection reset", "connection failure",
                             "communication", "unexpected message", "authentication error",
                             "authentication credential", "transport endpoint", "i/o error"})) {
    return {unconfirmed, text};
  }
  // One sentence stands for every limit. Its name, on the line before, tells which. Only one on
  // submitted jobs passes; under any other, this job is too large by itself.
  static const RE2 limit(R"((?m)error: ((?:QOS|Assoc|Max)[A-Z]\w+)\s*$)");
  if (std::string name; RE2::PartialMatch(printed, limit, &name)) {
    return {contains_any(name, {"Submit"}) ? at_limit : rejected, text};
  }
  return {
      contains_any(verdict, {"submit limit", "queue full", "temporarily"}) ? at_limit : rejected,
      text};
}

int NodeKind::count_gpus(const std::optional<std::string>& type) const {
  int total = 0;
  for (const auto& [its_type, count] : gpus) {
    total += !type || its_type == type ? count : 0;
  }
  return total;
}

std::vector<NodeKind> ClusterFacts::nodes_in(const std::optional<std::string>& partitions) const {
  std::vector<NodeKind> chosen;
  std::ranges::copy_if(nodes, std::back_inserter(chosen), [&](const NodeKind& node) {
    return partitions ? is_among(node.partition, split(*partitions, ',')) : node.is_default;
  });
  return chosen;
}

std::string cancel_jobs(const SlurmAccess& slurm, const std::map<int, std::set<JobId>>& jobs) {
  for (const auto& [signal, ids] : jobs) {
    std::vector<std::string> command{"scancel"};
    if (signal != 0) {
      command.insert(command.end(), {"--full", fmt::format("--signal={}", signal)});
    }
    std::map<std::string, std::vector<std::string>> by_cluster;
    for (const JobId& job : ids) {
      by_cluster.try_emplace(job.cluster, command).first->second.push_back(job.number);
    }
    for (const auto& [cluster, call] : by_cluster) {
      // It also fails for a job that has just ended, which is no failure to us.
      const Finished scancel = slurm.on(cluster).run(call);
      if (!scancel.succeeded() &&
          parse_sbatch(scancel.errors).kind == SubmitAnswer::Kind::unconfirmed) {
        return complaint_in(scancel);
      }
    }
  }
  return {};
}

ClusterFacts read_cluster_facts(const SlurmAccess& slurm) {
  ClusterFacts facts;
  const Finished config = slurm.run({"scontrol", "show", "config"});
  if (!config.succeeded()) {
    facts.problem = complaint_in(config);
    return facts;
  }
  RE2::PartialMatch(config.output, R"(MaxArraySize\s*=\s*(\d+))", &facts.largest_array);
  int most_tasks = facts.largest_array;
  RE2::PartialMatch(config.output, R"(max_array_tasks=(\d+))", &most_tasks);
  facts.largest_array = std::max(std::min(facts.largest_array, most_tasks), 1);
  const Finished sinfo =
      slurm.run({"sinfo", "--noheader", "--all", "--exact",
                 format_option({"Partition", "CPUs", "Memory", "Gres", "Time", "DefaultTime"})});
  if (!sinfo.succeeded()) {
    facts.problem = complaint_in(sinfo);
  }
  facts.nodes = parse_sinfo(sinfo.output);
  return facts;
}

std::vector<NodeKind> parse_sinfo(std::string_view output) {
  std::vector<NodeKind> nodes;
  for (const std::string_view line : split(output, '\n')) {
    const auto fields = split(line, separator);
    if (fields.size() < 6) {
      continue;
    }
    const std::string_view partition = trim(fields[0]);
    nodes.push_back({.partition = std::string(partition.substr(0, partition.find('*'))),
                     .is_default = partition.ends_with('*'),
                     .cpus = number_in<int>(fields[1]),
                     .memory_mib = number_in<std::int64_t>(fields[2]),
                     .gpus = gpus_in(trim(fields[3])),
                     .longest_time = parse_slurm_time(trim(fields[4])),
                     .default_time = parse_slurm_time(trim(fields[5]))});
  }
  return nodes;
}

std::optional<Duration> parse_slurm_time(std::string_view text) {
  const std::size_t dash = text.find('-');
  const bool has_days = dash != std::string_view::npos;
  const auto fields = split(text.substr(has_days ? dash + 1 : 0), ':');
  constexpr std::array<Duration, 3> units{1h, 1min, 1s};
  std::size_t unit = has_days || fields.size() == 3 ? 0 : 1;
  Duration total = 24h * (has_days ? number_in<int>(text.substr(0, dash)) : 0);
  for (const std::string_view field : fields) {
    const std::optional<std::int64_t> count = parse_integer(field);
    if (!count || *count > INT32_MAX || unit == units.size()) {
      return std::nullopt;
    }
    total += units[unit++] * *count;
  }
  return total > 0ms ? std::optional(total) : std::nullopt;
}

std::optional<std::string> option_value(std::span<const std::string> options, std::string_view name,
                                        char letter) {
  const std::string long_form = fmt::format("--{}", name);
  const std::string short_form{'-', letter};
  std::optional<std::string> value;
  for (auto option = options.begin(); option != options.end(); ++option) {
    if ((*option == long_form || *option == short_form) && option + 1 != options.end()) {
      value = *++option;
    } else if (option->starts_with(long_form + '=')) {
      value = option->substr(long_form.size() + 1);
    } else if (option->starts_with(short_form)) {
      value = trim(std::string_view(*option).substr(short_form.size()));
    }
  }
  return value;
}

std::string complaint_in(const Finished& finished) {
  constexpr std::size_t most_lines = 3;
  std::vector<std::string> lines;
  for (const std::string_view line :
       split(finished.errors.empty() ? finished.output : finished.errors, '\n')) {
    if (std::ranges::any_of(line, [](unsigned char c) { return std::isalnum(c) != 0; })) {
      lines.emplace_back(trim(line));
    }
  }
  // A site's banner comes before the reason, and a wrapper's advice may come after it.
  const auto is_error = [](const std::string& line) { return contains_any(line, {"error: "}); };
  if (std::ranges::any_of(lines, is_error)) {
    std::erase_if(lines, std::not_fn(is_error));
  }
  return lines.empty() ? "Slurm gave no answer"
                       : join(std::span(lines).last(std::min(lines.size(), most_lines)), "; ");
}

}  // namespace sweepq

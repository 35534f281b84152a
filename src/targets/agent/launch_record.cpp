#include "targets/agent/launch_record.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "spec/envvar.h"
#include "spec/links.h"

namespace sweepq::remote {

SWEEPQ_JSON_FIELDS(LaunchRecord, placement, folder)

namespace {

/// Named after the target, since each of a trial's targets is asked if it has the attempt.
Path launch_record_file(const Job& job) {
  return home_folder_of(job).path() / ("sent." + to_hex(hash_bytes(job.context->step().target)));
}

constexpr const char* unfetched_name = "unfetched";

std::string source_of(const StepContext& context) {
  return to_hex(
      Hasher().add(context.step().target).add(snapshot_of(context).value_or("").native()).digest());
}

void add_trials(const Value& ids, std::vector<TrialId>& trials) {
  for (const Value& item : ids.items) {
    add_trials(item, trials);
  }
  if (const std::optional<TrialId> trial = parse_trial_id(ids.text)) {
    trials.push_back(*trial);
  }
}

}  // namespace

std::optional<Path> snapshot_of(const StepContext& context) {
  if (!context.frozen_folder) {
    return std::nullopt;
  }
  const Path snapshots = context.workspace.snapshots(context.experiment.name);
  const Path digest = *context.frozen_folder->lexically_relative(snapshots).begin();
  return (snapshots / digest).lexically_relative(context.workspace.root());
}

std::vector<TrialId> inputs_of(const Job& job) {
  std::vector<TrialId> trials;
  const std::shared_ptr<const Links>& links = job.context->step().links;
  for (const Param& entry : job.origin) {
    const bool holds_items = links && links->has_glob() && !links->for_each->step.empty() &&
                             entry.name == folder_link(links->for_each->step);
    const Reference* reference = links ? links->find_reference(entry.name) : nullptr;
    if (holds_items || (reference != nullptr && reference->param.empty())) {
      add_trials(entry.value, trials);
    }
  }
  return trials;
}

Define define_of(const StepContext& context, std::span<const std::string> forward_env) {
  const Step& step = context.step();
  std::set<std::string> names =
      envvars_in(step.recipe.resuming_command.value_or(step.recipe.command));
  names.insert(forward_env.begin(), forward_env.end());
  Variables forwarded;
  for (const std::string& name : names) {
    if (const std::optional<std::string> value = context.variables.get(name)) {
      forwarded.set(name, *value);
    }
  }
  store_settings({.umask = context.settings.umask}, forwarded);  // The rest are the host's own.
  return {context.token, context.document,
          context.frozen_folder
              ? context.frozen_folder->lexically_relative(context.workspace.root())
              : context.folder,
          bytes_to_hex(forwarded.encode())};
}

AttemptFolder home_folder_of(const Job& job) {
  const Path first = job.context->workspace.attempt_dir(job.attempt);
  return AttemptFolder(job.role.rank == 0 ? first
                                          : first / ("node." + std::to_string(job.role.rank)));
}

void write_launch_record(const Job& job, const std::string& folder) {
  remove_tree(home_folder_of(job).path());
  restore_launch_record(job, folder);
}

void restore_launch_record(const Job& job, const std::string& folder) {
  if (path_exists(launch_record_file(job))) {
    return;
  }
  make_folder_and_parent(job.context->workspace.attempt_dir(job.attempt));
  make_one_folder(home_folder_of(job).path());
  make_folder_and_parent(job.context->workspace.trial_dir(job.attempt.trial));
  replace_file(launch_record_file(job), to_text(LaunchRecord{job.placement, folder}));
}

void remove_launch_record(const Job& job) {
  std::error_code absent;
  fs::remove_all(home_folder_of(job).path(), absent);
}

std::optional<LaunchRecord> read_launch_record(const Job& job) {
  return parse_as<LaunchRecord>(read_if_exists(launch_record_file(job)).value_or(""));
}

void record_unfetched(const Job& job, const Outcome& outcome) {
  replace_file(home_folder_of(job).path() / unfetched_name,
               to_text({{"source", source_of(*job.context)}, {"outcome", outcome}}));
}

bool has_unfetched(const Path& attempt_dir) {
  return path_exists(attempt_dir / unfetched_name);
}

std::optional<Outcome> read_unfetched(const Job& job) {
  const std::optional<Json> note =
      parse_json(read_if_exists(home_folder_of(job).path() / unfetched_name).value_or(""));
  if (!note || !job.context->step().traits.is_remote ||
      note->value("source", "") != source_of(*job.context)) {
    return std::nullopt;
  }
  return note->at("outcome").get<Outcome>();
}

}  // namespace sweepq::remote

#include "targets/slurm/batch.h"

#include <fcntl.h>

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "base/file_lock.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "targets/slurm/options.h"

namespace sweepq {

SWEEPQ_JSON_FIELDS(NodeRole, nodes, rank, master_addr, port)
SWEEPQ_JSON_FIELDS(Errand, work, attempt, params, placement, origin, progress, role, preempts,
                   measures)
SWEEPQ_JSON_FIELDS(BatchRecord, target, made, script, attempts, earlier_jobs, is_supervised,
                   time_limit, longest_idle, gpu_type)

namespace {

Path batches_of(const Workspace& workspace) {
  return workspace.slurm() / "batches";
}

Path published_in(const Workspace& workspace) {
  return workspace.slurm() / "published";
}

constexpr std::string_view called_off = "called off\n";

Path fate_of(const BatchFolder& folder, int index) {
  return folder.path() / fmt::format("fate.{}", index);
}

Path publish(const Workspace& workspace, const std::string& name, mode_t mode,
             const std::function<std::string()>& content) {
  Path file = published_in(workspace) / name;
  if (size_of_file(file) == 0) {
    make_one_folder(published_in(workspace));
    replace_file(file, content(), mode);
    sync_to_disk(file);
  }
  return file;
}

}  // namespace

BatchFolder BatchFolder::fresh(const Workspace& workspace) {
  return named(unique_token(), workspace);
}

BatchFolder BatchFolder::named(const std::string& token, const Workspace& workspace) {
  return BatchFolder(batches_of(workspace) / token);
}

std::vector<std::pair<BatchFolder, BatchRecord>> BatchFolder::inherited_by(
    const std::string& target, const Workspace& workspace) {
  std::vector<std::pair<BatchFolder, BatchRecord>> batches;
  for (const std::string& token : list_folder(batches_of(workspace))) {
    const BatchFolder folder = named(token, workspace);
    if (const std::optional<BatchRecord> record = folder.read_record();
        record && record->target == target) {
      batches.emplace_back(folder, *record);
    }
  }
  std::ranges::sort(batches, {}, [](const auto& batch) { return batch.second.made; });
  return batches;
}

Workspace BatchFolder::workspace() const {
  return Workspace(path_.parent_path().parent_path().parent_path());
}

void BatchFolder::create() const {
  for (const Path& folder : {workspace().slurm(), path_.parent_path(), path_}) {
    make_one_folder(folder);
  }
}

void BatchFolder::commit(const BatchRecord& record) const {
  replace_file(path_ / "batch.json", to_text(record));
  for (const std::string& name : list_folder(path_)) {
    sync_to_disk(path_ / name);
  }
  sync_to_disk(path_);
  sync_to_disk(path_.parent_path());
}

std::optional<BatchRecord> BatchFolder::read_record() const {
  return parse_as<BatchRecord>(read_if_exists(path_ / "batch.json").value_or(""));
}

pid_t BatchFolder::start_submitting(const ChildCommand& command) const {
  const Fd answer = open_file(path_ / "answer", O_RDWR | O_CREAT | O_APPEND);
  try_lock(answer, LockKind::exclusive);
  sync_to_disk(path_);
  return spawn(command, {.output = answer.get(), .errors = answer.get()});
}

bool BatchFolder::has_begun_submitting() const {
  return path_exists(path_ / "answer");
}

std::optional<SubmitAnswer> BatchFolder::read_answer() const {
  const Fd answer = open_file(path_ / "answer", O_RDONLY);
  const bool has_ended = try_lock(answer, LockKind::shared);
  const std::string printed = read_tail(path_ / "answer", 65536);
  const SubmitAnswer parsed = parse_sbatch(printed);
  const bool has_whole_id =
      parsed.kind == SubmitAnswer::Kind::accepted && printed.ends_with("job " + parsed.text + '\n');
  return has_ended || has_whole_id ? std::optional(parsed) : std::nullopt;
}

void BatchFolder::confirm(const std::string& id) const {
  try_append(path_ / "answer", fmt::format("\nSubmitted batch job {}\n", id));
}

bool BatchFolder::begin(int index) const {
  // A job that Slurm has requeued finds its own mark.
  return create_exclusively(fate_of(*this, index), "begun\n") ||
         read_file(fate_of(*this, index)) != called_off;
}

bool BatchFolder::call_off(int index) const {
  try {
    return create_exclusively(fate_of(*this, index), called_off);
  } catch (const SystemError&) {
    return false;
  }
}

bool BatchFolder::is_called_off(int index) const {
  return read_if_exists(fate_of(*this, index)) == called_off;
}

std::string encode_errand(const Job& job) {
  return to_text(Errand{job.work->token, job.attempt, encode_params(job.params), job.placement,
                        encode_params(job.origin), job.progress, job.role});
}

std::optional<Errand> decode_errand(std::string_view line) {
  return parse_as<Errand>(line);
}

void publish_work(const Work& work) {
  publish(work.workspace, work.token, ordinary_file, [&] {
    return to_text({{"document", work.document},
                    {"folder", work.folder.native()},
                    {"environment", work.environment_file.filename().native()},
                    {"frozen_folder", work.frozen_folder.value_or("").native()}});
  });
}

Path environment_of_published(const Workspace& workspace, const std::string& token) {
  const Json published = Json::parse(read_file(published_in(workspace) / token));
  return workspace.environments() / published.value("environment", token);
}

std::shared_ptr<Work> read_published_work(const Workspace& workspace, const std::string& token,
                                          const Path& environment_file) {
  const Json published = Json::parse(read_file(published_in(workspace) / token));
  auto work = std::make_shared<Work>(workspace,
                                     decode_definition(published.at("document").get<std::string>()),
                                     Variables::decode(read_file(environment_file)));
  work->token = token;
  work->folder = published.value("folder", work->folder.native());
  work->environment_file = environment_file;
  if (const auto frozen = published.at("frozen_folder").get<std::string>(); !frozen.empty()) {
    work->frozen_folder = frozen;
  }
  return work;
}

Job job_of(const Errand& errand, std::shared_ptr<const Work> work) {
  Params params = decode_params(errand.params);
  Resources resources = resources_of(work->step(), params);
  return {.work = std::move(work),
          .attempt = errand.attempt,
          .params = std::move(params),
          .resources = std::move(resources),
          .placement = errand.placement,
          .origin = decode_params(errand.origin),
          .progress = errand.progress,
          .role = errand.role};
}

ChildCommand prepare_own_script(std::string_view verb, const Work& work,
                                const std::vector<std::string>& options,
                                const BatchFolder& folder) {
  static constexpr const char* self = "/proc/self/exe";
  constexpr mode_t executable = 0777;
  static const std::string name = "sweepq-" + to_hex(hash_bytes(read_file(self)));
  const Path program = publish(work.workspace, name, executable, [] { return read_file(self); });
  replace_file(folder.script(),
               fmt::format("#!/bin/sh\nexec {} {} {}\n", shell_quote(program.native()), verb,
                           shell_quote(folder.path().native())));

  // The name comes first, so that the user's options may override it.
  ChildCommand command{
      .argv = {"sbatch", "--job-name=" + work.experiment.name},
      .variables = SlurmAccess(work.variables, work.step().slurm.value()).variables,
      .workdir = work.folder};
  command.argv.insert(command.argv.end(), options.begin(), options.end());
  command.argv.insert(command.argv.end(),
                      {output_option(folder.output()), "--open-mode=append", folder.script()});
  return command;
}

void unpublish_if_unused(const Workspace& workspace) {
  if (list_folder(batches_of(workspace)).empty()) {
    workspace.move_to_trash(published_in(workspace));
  }
}

}  // namespace sweepq

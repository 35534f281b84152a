#include "runner/isolation/isolation.h"

#include <unistd.h>

#include <csignal>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/error.h"
#include "base/text.h"
#include "runner/command_watch.h"
#include "runner/conditions.h"
#include "runner/isolation/file_names.h"

namespace sweepq {
namespace {

Path without_links(const Path& path) {
  std::error_code unreadable;
  const Path real = fs::weakly_canonical(path, unreadable);
  return unreadable ? path : real;
}

bool only_looks(Access access) {
  return access == Access::stat || access == Access::read;
}

Outcome outcome_of(const Collision& collision) {
  if (!collision.is_final) {
    return {.cause = Cause::collision, .detail = collision.reason};
  }
  return {.exit_code = 1,
          .detail = fmt::format("{}; have the script save under {{trial_dir}} in place of {}",
                                collision.reason,
                                shell_quote(collision.place.value().real.parent_path().native()))};
}

}  // namespace

Isolation::Isolation(const AttemptRequest& request, FileCallListener& observer)
    : request_(request),
      observer_(observer),
      private_names_(Workspace(request.workspace), request.sweep),
      owners_(request_),
      shared_files_(request_, private_names_, owners_),
      made_folders_(request_, private_names_, owners_),
      mlflow_set_up_(Workspace(request.workspace).file_owners()) {
  if (request.ends_with_its_input && !request.container) {
    return;  // The job is our own srun, and each node watches its part.
  }
  workdir_ = without_links(request.workdir);
  if (request.container && request.container->workdir != request.workdir) {
    workdir_inside_ = request.container->workdir;
  }
  if (request.isolate.value_or(!private_names_.is_empty())) {
    make_work_folder();
  }
  preload_library();
  subscription_.emplace(static_cast<FileCallListener&>(*this));
}

std::vector<std::string> Isolation::finish(Outcome& outcome) {
  subscription_.reset();
  try {
    std::vector<Collision> collisions = collisions_behind(outcome);
    if (!collisions.empty() && outcome.cause != Cause::stop) {
      outcome = outcome_of(collisions.front());
    }
    std::erase_if(collisions, [](const Collision& collision) { return !collision.place; });
    for (const Collision& collision : collisions) {
      private_names_.add(collision.place->name);
    }
    shared_files_.finish();
    for (const Collision& collision : collisions) {
      owners_.return_to_owners(*collision.place);
    }
    made_folders_.finish();
    if (work_folder_) {
      outcome.done = request_.done_when && condition_holds(*request_.done_when, request_);
      work_folder_->take_down();
    }
  } catch (const std::runtime_error& error) {
    trouble_ = error.what();
  }

  std::vector<std::string> notes;
  if (!trouble_.empty()) {
    notes.push_back(fmt::format("the files of trial {} may not all be in its folder: {}",
                                short_name(request_.attempt.trial), trouble_));
  }
  if (const std::optional<Path>& name = shared_files_.first_contested()) {
    notes.push_back(fmt::format("several trials write {}, so each one's is kept in its own folder",
                                shell_quote(name->native())));
  }
  return notes;
}

std::vector<Collision> Isolation::collisions_behind(const Outcome& outcome) const {
  if (collision_) {
    return {*collision_};
  }
  if (outcome.cause != Cause::exit) {
    return {};
  }
  return outcome.exit_code == 0 ? shared_files_.borrowed() : made_folders_.explain_failure();
}

void Isolation::make_work_folder() {
  const Workspace workspace(without_links(request_.workspace));
  const Path trial_dir = workspace.trial_dir(request_.attempt.trial);
  if (workdir_inside_ || request_.has_several_nodes) {
    if (request_.isolate == true) {
      throw Error(workdir_inside_ ? "`isolate` needs the container to see the working folder at "
                                    "the host's path"
                                  : "`isolate` does not work on several nodes",
                  "leave it out, and have the script write under {trial_dir}");
    }
    return;
  }
  if (is_inside(workdir_, trial_dir) || !fs::is_directory(workdir_)) {
    return;
  }
  work_folder_.emplace(workspace.work_dir(request_.attempt.trial), workdir_, trial_dir,
                       private_names_);
  work_folder_->restore([this](const Path& name) {
    // The trial's folder also has what was written there directly, which must not hide an input.
    return private_names_.covers(name) ||
           (request_.isolate == true && (is_checkpoint(name) || !path_exists(workdir_ / name)));
  });
  request_.workdir = work_folder_->path();
  if (request_.container) {
    request_.container->workdir = request_.workdir;
  }
  point_command_at_work_folder();
}

/// An absolute path, as in `--output_dir /scratch/out`, would lead past the work folder.
void Isolation::point_command_at_work_folder() {
  const std::string root = without_trailing_slash(work_folder_.value().likeness_of("/"));
  if (shell_quote(root) != root) {
    return;  // We cannot tell how it would have to be quoted.
  }
  for (const Path& pattern : private_names_.patterns()) {
    const Path holder = (workdir_ / pattern).parent_path();
    if (is_inside(pattern_of(workdir_), pattern_of(holder))) {
      continue;
    }
    std::string path = RE2::QuoteMeta(holder.native());
    RE2::GlobalReplace(&path, R"(\\#)", R"(\\d+)");
    const RE2 word(R"((^|[\s='"])()" + path + R"()($|[\s/'";]))");
    for (std::string& argument : request_.argv) {
      RE2::GlobalReplace(&argument, word, R"(\1)" + root + R"(\2\3)");
    }
  }
}

void Isolation::preload_library() {
  const Path library = install_preload_library(Workspace(request_.workspace));
  request_.preload = library;
  if (request_.container && !is_inside(library, request_.workspace)) {
    request_.mounts.push_back({.source = library, .to = library, .read_only = true});
  }
  // A work folder lies in the workspace, and the script may name either folder.
  const Path seen = workdir_inside_.value_or(workdir_);
  request_.variables.emplace_back(
      file_calls_variable,
      FileCallSubscription::settings_for(
          work_folder_ && !is_inside(work_folder_->path(), seen) ? Path("/") : seen));
}

void Isolation::before(FileCall& call) {
  try {
    if (!collision_) {
      if (request_.isolate != false) {
        guard(call);
      }
      if (call.access == Access::make_folder) {
        note_folder(call.paths.front());
      }
      observer_.before(call);
      mlflow_set_up_.before(call);
      return;
    }
  } catch (const Collision& collision) {
    try {
      private_names_.add(collision.place.value().name);
      collision_ = collision;
      ::kill(::getpid(), warning_signal);
    } catch (const Error& error) {
      trouble_ = error.what();
    }
  } catch (const std::runtime_error& error) {
    trouble_ = error.what();
    return;
  }
  ::kill(call.caller, SIGKILL);  // It has no work to save, and must touch nothing more.
}

void Isolation::after() {
  observer_.after();  // While the file is still locked, so that no other trial has replaced it.
  try {
    shared_files_.end_call();
    for (const Path& path : std::exchange(routed_, {})) {
      work_folder_->update_link(path);
    }
    mlflow_set_up_.after();
  } catch (const std::runtime_error& error) {
    trouble_ = error.what();
  }
}

void Isolation::guard(FileCall& call) {
  const bool is_rename = call.access == Access::rename && call.paths.size() == 2;
  const Access first = is_rename ? Access::remove : call.access;
  const bool follows_link =
      first != Access::remove && first != Access::create && first != Access::lstat;

  Path& path = call.paths.front();
  path = first == Access::lstat ? path : route(path, first);
  if (first == Access::write && is_event_file(path)) {
    keep_event_files_apart(path);
  }
  std::optional<SharedFile> file = shared_file(path, follows_link);
  std::optional<Path> instead;
  if (file) {
    switch (first) {
      case Access::stat:
        instead = shared_files_.before_stat(*file);
        break;
      case Access::lstat:
        instead = shared_files_.before_lstat(*file);
        break;
      case Access::read:
        instead = shared_files_.before_read(*file);
        break;
      case Access::write:
        instead = shared_files_.before_write(*file);
        break;
      case Access::create:
        shared_files_.before_create(*file);
        break;
      case Access::update:
        instead = shared_files_.before_update(*file);
        break;
      case Access::remove:
        instead = shared_files_.before_remove(*file);
        break;
      case Access::make_folder:
        shared_files_.before_make_folder(*file);
        break;
      default:
        break;
    }
  }
  path = instead.value_or(path);

  if (is_rename) {
    Path& target = call.paths.back();
    target = route(target, Access::write);
    if (const std::optional<SharedFile> to = shared_file(target, false)) {
      target =
          shared_files_.before_rename(file && !instead ? file->real : path, *to).value_or(target);
    }
  }
}

/// tensorboardX names its file after the second and the host. With a name for each trial, all stay
/// where TensorBoard looks for them.
void Isolation::keep_event_files_apart(Path& path) {
  if (const std::optional<SharedFile> file = shared_file(path, true)) {
    owners_.made_record_of(file->real);
    if (owners_.other_owner_of(*file) && path_exists(file->real)) {
      path += '.' + short_name(request_.attempt.trial);
    }
  }
}

/// Trials race for any folder that they share, and not only for those of their outputs.
void Isolation::note_folder(const Path& path) {
  if (const std::optional<SharedFile> folder = shared_file(path, true)) {
    made_folders_.before_make(*folder);
  } else if (const Path real = without_trailing_slash(without_links(path));
             !is_inside(real, without_links(request_.workspace))) {
    made_folders_.before_make({real, real});
  }
}

/// The path that a call should use, if the job has a work folder.
Path Isolation::route(const Path& path, Access access) {
  const Path plain = without_trailing_slash(path.lexically_normal());
  const std::optional<Path> name = work_folder_ ? work_folder_->name_of(plain) : std::nullopt;
  if (!name) {
    return path;
  }
  if (is_own(*name, access)) {
    if (!only_looks(access)) {
      work_folder_->unshare(access == Access::write ? plain : plain.parent_path());
    }
    return path;
  }
  const std::optional<Path> shared = work_folder_->shared_path_of(plain);
  if (shared) {
    routed_.push_back(plain);
  }
  return shared.value_or(path);
}

bool Isolation::is_own(const Path& name, Access access) const {
  if (private_names_.covers(name) || is_renamed_unseen(name)) {
    return true;
  }
  const bool makes_anew =
      access == Access::write || access == Access::create || access == Access::make_folder;
  return request_.isolate == true && makes_anew && !is_shared_data(name) &&
         !is_tool_state(name / "");
}

std::optional<SharedFile> Isolation::shared_file(const Path& path, bool follows_link) const {
  Path plain = without_trailing_slash(path.lexically_normal());
  const bool is_translated = workdir_inside_ && is_inside(plain, *workdir_inside_);
  if (is_translated) {
    plain = workdir_ / plain.lexically_relative(*workdir_inside_);
  }
  const Path& outside = is_translated ? plain : path;
  const Path real = follows_link ? without_links(outside)
                                 : without_links(outside.parent_path()) / outside.filename();
  const Path workspace = without_links(request_.workspace);
  // A snapshot lies in the workspace. All else there is one trial's, or ours.
  const bool is_in_snapshot = is_inside(real, workspace / "snapshots");
  if (is_inside(real, workspace) && !is_in_snapshot) {
    return std::nullopt;
  }
  Path name = real;
  if (is_inside(plain, workdir_) || is_inside(real, workdir_)) {
    name = (is_inside(plain, workdir_) ? plain : real).lexically_relative(workdir_);
  } else if (request_.container || !may_be_output(real)) {
    return std::nullopt;
  }
  return is_tool_state(name) ? std::nullopt : std::optional(SharedFile{real, name});
}

}  // namespace sweepq

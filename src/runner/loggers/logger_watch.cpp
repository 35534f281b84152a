#include "runner/loggers/logger_watch.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/workspace.h"
#include "runner/folder.h"

namespace sweepq {
namespace {

/// A file is of the first kind that has it.
constexpr std::array logger_kinds{
    &tensorboard_events, &trainer_states, &mlflow_database, &mlflow_files, &wandb_runs, &csv_logs,
};

constexpr Duration logger_poll_period = 200ms;

/// Several nodes cannot safely append to one file, and frameworks log on the first.
bool runs_on_first_node(const AttemptRequest& request) {
  return !request.has_several_nodes ||
         std::ranges::none_of(request.variables, [](const auto& variable) {
           return variable.first == "RANK" && variable.second != "0";
         });
}

bool opens_or_removes(Access access) {
  return access == Access::read || access == Access::write || access == Access::create ||
         access == Access::update || access == Access::remove;
}

}  // namespace

LoggerWatch::LoggerWatch(const AttemptRequest& request)
    : request_(request),
      is_on_first_node_(runs_on_first_node(request)),
      context_{LoggedFile(AttemptFolder(attempt_dir_of(request)).logged_file()),
               Workspace(request.workspace).file_owners()} {}

void LoggerWatch::before(FileCall& call) {
  const std::scoped_lock lock(mutex_);
  call_ = is_on_first_node_ ? logger_call_of(call) : std::nullopt;
  if (call_) {
    warn_of_errors([this] { call_->source->before(call_->access, call_->file); });
  }
}

void LoggerWatch::after() {
  const std::scoped_lock lock(mutex_);
  if (const std::optional<Call> call = std::exchange(call_, std::nullopt)) {
    warn_of_errors([&] {
      if (call->draft && identity_of_file(*call->draft)) {
        return;  // The rename has failed, so what is there may be another trial's.
      }
      call->source->after(call->access, call->file);
      if (call->access != Access::read) {
        start_polling();
      }
    });
  }
}

std::vector<std::string> LoggerWatch::finish(const Outcome& outcome) {
  stop_polling();
  const std::scoped_lock lock(mutex_);
  if (outcome.cause == Cause::exit && outcome.exit_code == 0) {
    for (const auto& entry : sources_) {
      entry.second->note_success();
    }
  }
  poll();
  warn_of_errors([this] { context_.logged.finish(); });
  sources_.clear();
  call_.reset();
  return {context_.warnings.begin(), context_.warnings.end()};
}

LoggerSource* LoggerWatch::source_of(const Path& file) {
  for (const LoggerKind* kind : logger_kinds) {
    if (kind->has_file(file)) {
      std::unique_ptr<LoggerSource>& source = sources_[kind];
      if (!source) {
        source = kind->make(context_);
      }
      return source.get();
    }
  }
  return nullptr;
}

/// To rename a file of the job's own is to write it under the new name. Any other file may be an
/// earlier run's log, which the job is putting aside.
std::optional<LoggerWatch::Call> LoggerWatch::logger_call_of(const FileCall& call) {
  const Path& file = call.paths.back();
  const bool renames_draft =
      call.access == Access::rename && drafts_.erase(call.paths.front().filename()) > 0;
  const Access access = renames_draft ? Access::write : call.access;
  if (access == Access::write || access == Access::create) {
    constexpr std::size_t most_drafts = 10'000;  // The job may be unpacking a data set.
    if (drafts_.size() == most_drafts) {
      drafts_.clear();
    }
    drafts_.insert(file.filename());
  } else if (access == Access::remove) {
    drafts_.erase(file.filename());
  }
  LoggerSource* source = opens_or_removes(access) ? source_of(file) : nullptr;
  if (source == nullptr) {
    return std::nullopt;
  }
  Call heard{source, access, path_on_host(file, call.caller), std::nullopt};
  if (renames_draft) {
    heard.draft = path_on_host(call.paths.front(), call.caller);
  }
  return heard;
}

Path LoggerWatch::path_on_host(const Path& given, pid_t caller) const {
  // Not made normal where it has `..`, which may come after a link.
  Path file = std::ranges::count(given, "..") > 0 ? given : given.lexically_normal();
  if (!request_.container || is_inside(file, request_.workspace)) {
    return file;
  }
  std::map<Path, Path> sources{{request_.container->workdir, request_.workdir}};
  for (const Mount& mount : request_.mounts) {
    sources[mount.to] = mount.source;
  }
  for (Path above = file; above.has_relative_path(); above = above.parent_path()) {
    if (const auto found = sources.find(above); found != sources.end()) {
      return without_trailing_slash(
          (found->second / file.lexically_relative(above)).lexically_normal());
    }
  }
  return fmt::format("/proc/{}/root{}", caller, file.native());
}

void LoggerWatch::start_polling() {
  if (poller_.joinable() || is_stopping_) {
    return;
  }
  poller_ = std::thread([this] {
    std::unique_lock lock(mutex_);
    while (!stop_.wait_for(lock, logger_poll_period, [this] { return is_stopping_; })) {
      poll();
      context_.logged.flush();
    }
  });
}

void LoggerWatch::stop_polling() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  if (poller_.joinable()) {
    stop_.notify_one();
    poller_.join();
  }
}

void LoggerWatch::poll() {
  for (const auto& entry : sources_) {
    warn_of_errors([&] { entry.second->poll(); });
  }
}

void LoggerWatch::warn_of_errors(const std::function<void()>& task) {
  constexpr std::size_t most_warnings = 10;
  try {
    task();
  } catch (const std::runtime_error& error) {
    if (context_.warnings.size() < most_warnings) {
      context_.warnings.insert(fmt::format("some of what trial {} has logged may be missing: {}",
                                           short_name(request_.attempt.trial), error.what()));
    }
  }
}

}  // namespace sweepq

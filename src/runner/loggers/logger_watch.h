#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "runner/isolation/file_calls.h"
#include "runner/loggers/followed_file.h"
#include "runner/loggers/source.h"
#include "runner/request.h"

namespace sweepq {

/// Copies what a job's loggers record to its attempt's `logged.jsonl`, while the job runs. The
/// job's file calls say which files are its own, whatever other trials write beside them. Until it
/// opens one that may be a logger's, this makes no system call.
class LoggerWatch final : public FileCallListener {
 public:
  explicit LoggerWatch(const AttemptRequest& request);
  ~LoggerWatch() override { stop_polling(); }

  void before(FileCall& call) override;
  void after() override;

  /// For when all of the job has gone. Reads the rest, and returns what the user should know.
  std::vector<std::string> finish(const Outcome& outcome);

 private:
  struct Call {
    LoggerSource* source;
    Access access;
    Path file;
    /// For a rename, the file that takes its place.
    std::optional<Path> draft;
  };

  LoggerSource* source_of(const Path& file);
  std::optional<Call> logger_call_of(const FileCall& call);
  Path path_on_host(const Path& given, pid_t caller) const;
  void start_polling();
  void stop_polling();
  void poll();
  void warn_of_errors(const std::function<void()>& task);

  const AttemptRequest& request_;
  bool is_on_first_node_;

  /// Guards all that follows, between the thread that hears calls and the one that polls.
  std::mutex mutex_;
  SourceContext context_;
  std::map<const LoggerKind*, std::unique_ptr<LoggerSource>> sources_;
  std::optional<Call> call_;
  /// The files that the job has started anew, any of which it may rename to a log. They are without
  /// their folders, since one may be moved out of another trial's way.
  std::set<Path> drafts_;
  bool is_stopping_ = false;
  std::condition_variable stop_;
  std::thread poller_;
};

}  // namespace sweepq

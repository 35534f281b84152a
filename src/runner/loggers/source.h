#pragma once

#include <memory>
#include <set>
#include <string>

#include "base/files.h"
#include "runner/isolation/preload/protocol.h"
#include "runner/loggers/logged_file.h"

namespace sweepq {

/// What the sources of one attempt have in common.
struct SourceContext {
  LoggedFile logged;
  /// Where the workspace's attempts tell each other which files they write.
  Path locks;
  /// For the user, once the attempt has ended.
  std::set<std::string> warnings;
};

/// Reads what one kind of logger records for one attempt.
class LoggerSource {
 public:
  virtual ~LoggerSource() = default;

  /// These stand around each call that opens or removes a file of this kind. The job waits for
  /// them.
  virtual void before(Access access, const Path& file) = 0;
  virtual void after(Access access, const Path& file) = 0;

  /// Called a few times a second, and once when all of the job has gone.
  virtual void poll() {}

  /// The job has exited with 0, so nothing is half-written. One more `poll` follows.
  virtual void note_success() {}
};

struct LoggerKind {
  /// Goes by the name alone, since it is asked about every file that a job opens.
  bool (*has_file)(const Path& file);
  std::unique_ptr<LoggerSource> (*make)(SourceContext& context);
};

template <class Source>
std::unique_ptr<LoggerSource> make_source(SourceContext& context) {
  return std::make_unique<Source>(context);
}

// Each is in the file of its name, and in the list in logger_watch.cpp.
extern const LoggerKind csv_logs;
extern const LoggerKind mlflow_database;
extern const LoggerKind mlflow_files;
extern const LoggerKind tensorboard_events;
extern const LoggerKind trainer_states;
extern const LoggerKind wandb_runs;

}  // namespace sweepq

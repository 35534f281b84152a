#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string_view>

#include "runner/loggers/followed_file.h"
#include "runner/loggers/source.h"
#include "runner/loggers/writer_turns.h"

namespace sweepq {

/// For a logger that appends records to files. It follows each file from the moment at which the
/// job opens it to write, so what was there before is not reported.
class FileSource : public LoggerSource {
 public:
  /// `name` is the `source` of its lines.
  FileSource(std::string_view name, SourceContext& context) : name_(name), context_(context) {}

  void before(Access access, const Path& file) override;
  void after(Access access, const Path& file) override;
  void poll() override;
  void note_success() override;

 protected:
  virtual void report(LoggedRecord record);

  /// For when the job is about to append to a file that other trials may append to in turn.
  void take_turn_at(const Path& file);

  void warn(std::string message) { context_.warnings.insert(std::move(message)); }
  bool is_following(const Path& file) { return find(identity_of_file(file)) != logs_.end(); }

  /// Nothing unless it is a regular file.
  std::optional<FollowedFile> open(const Path& file);

 private:
  struct Log {
    Log(Path its_name, FileIdentity its_identity, FollowedFile its_file, const Path& locks);

    Path name;
    FileIdentity identity;
    FollowedFile file;
    WriterTurns turns;
  };

  virtual std::unique_ptr<LogParser> parser_for(const Path& file) = 0;

  std::list<Log>::iterator find(const std::optional<FileIdentity>& identity);
  Log* follow(const Path& file, bool is_new);
  bool has_room();
  void read(Log& log);
  void give_up(const Log& log);

  std::string_view name_;
  SourceContext& context_;
  /// Oldest first, so that a later file's values are the later ones.
  std::list<Log> logs_;
  /// The metrics that have come from files of each name, and those of the one that is being read.
  std::map<Path, std::set<std::string>> metrics_;
  std::set<std::string>* metrics_being_read_ = nullptr;
};

}  // namespace sweepq

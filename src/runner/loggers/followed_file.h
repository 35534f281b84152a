#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"
#include "runner/loggers/logged_file.h"

namespace sweepq {

using RecordSink = std::function<void(LoggedRecord)>;

/// Turns the bytes of one logger's file into records, as they come.
class LogParser {
 public:
  virtual ~LogParser() = default;

  /// Takes the whole records off the front of `bytes`. What it leaves comes again with more behind
  /// it. Returns false if the rest of the file is of no use.
  virtual bool parse(std::string_view& bytes, const RecordSink& sink) = 0;
};

/// Takes a line off the front, if a whole one is there. The result is without its ending.
std::optional<std::string_view> take_whole_line(std::string_view& bytes);

/// A number as Python prints it, which may be `nan` or `inf`.
std::optional<double> parse_logged_number(std::string_view text);

struct FileIdentity {
  dev_t device = 0;
  ino_t inode = 0;

  bool operator==(const FileIdentity&) const = default;
};

/// Nothing unless it is a regular file. To open a pipe would disturb its writer.
std::optional<FileIdentity> identity_of_file(const Path& path);

/// A growing file that is held open, so that it can still be read after it has been moved out of
/// another trial's way.
class FollowedFile {
 public:
  using ParserMaker = std::function<std::unique_ptr<LogParser>()>;

  FollowedFile(Fd file, ParserMaker make_parser);

  /// Reads the next piece, if there is one that is of use. A file that has been written anew is
  /// read from its start.
  bool read_more();
  /// With an `end`, it stops at that offset, and takes a line to end there.
  void parse(const RecordSink& sink, std::int64_t end = INT64_MAX);

  /// Passes over all that is there now, a half-written record too.
  void skip_to_end();

  /// Nothing more will be written, so a last line counts even without its ending.
  void note_complete() { is_complete_ = true; }

  bool is_finished() const { return is_finished_; }
  std::int64_t offset() const { return offset_; }
  const Fd& descriptor() const { return file_; }

 private:
  std::string read_at(std::int64_t offset, std::size_t most) const;

  Fd file_;
  ParserMaker make_parser_;
  std::unique_ptr<LogParser> parser_;
  std::int64_t offset_ = 0;
  /// The file's first bytes, which change when it is written anew.
  std::string head_;
  std::string unparsed_;
  bool is_complete_ = false;
  bool is_finished_ = false;
};

}  // namespace sweepq

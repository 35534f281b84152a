#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "base/files.h"

namespace sweepq {

/// Says which parts of a log are this attempt's, when others append to it too. A script that opens
/// the log for each row has it to itself until the next one opens it. So each attempt notes in a
/// second file where its turn begins, and holds a lock on that file to show that it is there.
class WriterTurns {
 public:
  /// Nothing tells whose a record is if two have had the log open at once.
  enum class Writer : std::uint8_t { ours, other, unknown };

  struct Turn {
    Writer writer;
    /// An offset in the log.
    std::int64_t end = INT64_MAX;
  };

  /// It must be made before the job writes. With no other attempt there, the turn is ours.
  explicit WriterTurns(Path path);
  WriterTurns(const WriterTurns&) = delete;
  WriterTurns& operator=(const WriterTurns&) = delete;
  ~WriterTurns();

  /// Of what would be written now.
  Writer writer();

  /// The job is about to open the log to append. Waits a moment for the last writer to close it.
  void take(const Fd& log);

  /// The job has opened the log out of turn.
  void interrupt();

  /// Gives the turns that have ended before this offset, each once, and then the one that goes on.
  /// The log must have been read that far before this is called.
  std::vector<Turn> up_to(std::int64_t offset);

 private:
  void announce(std::int64_t start) const;
  void read_announcements();
  void begin_turn(Writer writer, std::int64_t start);

  Path path_;
  Fd file_;
  std::string token_;
  std::int64_t read_ = 0;
  std::deque<Turn> turns_{{Writer::other}};
  bool has_other_hosts_ = false;
};

/// Keeps the workspace's other attempts from opening a log of that name, until it is closed. It is
/// empty if the lock cannot be had.
Fd lock_opening_of(const Path& log, const Path& locks);

}  // namespace sweepq

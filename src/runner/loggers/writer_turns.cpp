// A line of the second file is `START HOST TOKEN`. A START of -1 is an interruption.

#include "runner/loggers/writer_turns.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file_lock.h"
#include "base/hash.h"
#include "base/processes.h"
#include "base/text.h"
#include "base/units.h"
#include "runner/loggers/followed_file.h"
#include "runner/polling.h"

namespace sweepq {
namespace {

constexpr std::int64_t interruption = -1;

Fd open_lock_file(const Path& path) {
  make_one_folder(path.parent_path());
  return open_file(path, O_RDWR | O_CREAT, private_file);
}

/// On a disk with no locks, a second writer goes unnoticed.
bool lock_if_possible(const Fd& file, LockKind kind) {
  try {
    return try_lock(file, kind);
  } catch (const SystemError&) {
    return true;
  }
}

/// Linux grants a lease for reading only if no process of this host has the file open to write.
bool has_no_writer(const Fd& file) {
  ::fcntl(file.get(), F_SETSIG, SIGURG);  // The usual signal for a broken lease would end us.
  return ::fcntl(file.get(), F_SETLEASE, F_RDLCK) == 0 &&
         ::fcntl(file.get(), F_SETLEASE, F_UNLCK) == 0;
}

}  // namespace

WriterTurns::WriterTurns(Path path) : path_(std::move(path)), token_(unique_token()) {
  bool is_first = false;
  do {  // Its last holder may have removed it.
    file_ = open_lock_file(path_);
    is_first = lock_if_possible(file_, LockKind::exclusive);
    holds_within(10s, [&] { return is_first || lock_if_possible(file_, LockKind::shared); });
  } while (!is_same_file(file_, path_));

  // The turns so far are over, or were left by a supervisor that died.
  read_announcements();
  turns_ = {{is_first ? Writer::ours : Writer::other}};
  if (is_first) {
    has_other_hosts_ = false;
    announce(0);
    lock_if_possible(file_, LockKind::shared);
  }
}

WriterTurns::~WriterTurns() {
  if (lock_if_possible(file_, LockKind::exclusive)) {
    ::unlink(path_.c_str());
  }
}

WriterTurns::Writer WriterTurns::writer() {
  read_announcements();
  return turns_.back().writer;
}

void WriterTurns::take(const Fd& log) {
  if (writer() == Writer::ours) {
    return;
  }
  if (writer() == Writer::other && !has_other_hosts_ &&
      holds_within(1s, [&] { return has_no_writer(log); })) {
    announce(::lseek(log.get(), 0, SEEK_END));
  } else {
    interrupt();
  }
}

void WriterTurns::interrupt() {
  announce(interruption);
}

std::vector<WriterTurns::Turn> WriterTurns::up_to(std::int64_t offset) {
  read_announcements();
  std::vector<Turn> turns;
  for (; turns_.front().end < offset; turns_.pop_front()) {
    turns.push_back(turns_.front());
  }
  turns.push_back({turns_.front().writer});
  return turns;
}

void WriterTurns::announce(std::int64_t start) const {
  try_append(path_, fmt::format("{} {} {}\n", start, this_host(), token_));
}

void WriterTurns::read_announcements() {
  const std::int64_t size = fresh_size_of_file(path_);
  if (size <= read_) {
    return;
  }
  std::string text(static_cast<std::size_t>(size - read_), '\0');
  if (::pread(file_.get(), text.data(), text.size(), read_) < 0) {
    throw SystemError("read " + path_.native());
  }
  std::string_view rest = text;
  while (const std::optional<std::string_view> line = take_whole_line(rest)) {
    const std::vector<std::string_view> words = split(*line, ' ');
    const std::int64_t start = parse_integer(words.front()).value_or(interruption);
    if (words.size() != 3 || start == interruption) {
      turns_ = {{Writer::unknown}};
    } else {
      begin_turn(words[2] == token_ ? Writer::ours : Writer::other, start);
    }
    has_other_hosts_ = has_other_hosts_ || words.size() != 3 || words[1] != this_host();
  }
  read_ = size - std::ssize(rest);
}

void WriterTurns::begin_turn(Writer writer, std::int64_t start) {
  if (Turn& last = turns_.back(); last.writer != writer && last.writer != Writer::unknown) {
    last.end = start;
    turns_.push_back({writer});
  }
}

Fd lock_opening_of(const Path& log, const Path& locks) {
  constexpr std::uint64_t lock_files = 64;  // They are never removed, so names share them.
  Fd lock = open_lock_file(
      locks / fmt::format("opening.{}", hash_bytes(log.filename().native()) % lock_files));
  return holds_within(10s, [&] { return lock_if_possible(lock, LockKind::exclusive); })
             ? std::move(lock)
             : Fd();
}

}  // namespace sweepq

#include "runner/loggers/file_source.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"

namespace sweepq {

// The name of the turns' file has no device in it, since hosts number a shared disk differently.
FileSource::Log::Log(Path its_name, FileIdentity its_identity, FollowedFile its_file,
                     const Path& locks)
    : name(std::move(its_name)),
      identity(its_identity),
      file(std::move(its_file)),
      turns(locks / ("turns." + to_hex(hash_bytes(name.native(), identity.inode)))) {}

void FileSource::before(Access access, const Path& file) {
  if (access != Access::write && access != Access::remove) {
    return;
  }
  // Its content is about to go. And on NFS, a folder cannot be removed while a file of it is open.
  if (const auto log = find(identity_of_file(file)); log != logs_.end()) {
    std::for_each(logs_.begin(), std::next(log), [this](Log& older) { read(older); });
    logs_.erase(log);
  }
}

void FileSource::after(Access access, const Path& file) {
  if (access == Access::read || access == Access::remove) {
    return;
  }
  Log* log = follow(file, access == Access::write);
  if (log != nullptr && log->turns.writer() == WriterTurns::Writer::other) {
    log->turns.interrupt();
  }
}

void FileSource::poll() {
  for (Log& log : logs_) {
    read(log);
  }
  logs_.remove_if([](const Log& log) { return log.file.is_finished(); });
}

void FileSource::note_success() {
  for (Log& log : logs_) {
    log.file.note_complete();
  }
}

void FileSource::report(LoggedRecord record) {
  if (metrics_being_read_ != nullptr) {
    for (const auto& [name, value] : record.values) {
      metrics_being_read_->insert(name);
    }
  }
  context_.logged.add(name_, std::move(record));
}

void FileSource::take_turn_at(const Path& file) {
  if (Log* log = follow(file, false)) {
    log->turns.take(log->file.descriptor());
  }
}

std::optional<FollowedFile> FileSource::open(const Path& file) {
  Fd descriptor = identity_of_file(file) ? open_if_exists(file) : Fd();
  if (!descriptor) {
    return std::nullopt;
  }
  return FollowedFile(std::move(descriptor), [this, file] { return parser_for(file); });
}

std::list<FileSource::Log>::iterator FileSource::find(const std::optional<FileIdentity>& identity) {
  return std::ranges::find_if(logs_, [&](const Log& log) { return log.identity == identity; });
}

/// Null if it is of no use.
FileSource::Log* FileSource::follow(const Path& file, bool is_new) {
  const std::optional<FileIdentity> identity = identity_of_file(file);
  if (const auto known = find(identity); known != logs_.end()) {
    return &*known;
  }
  std::optional<FollowedFile> followed = identity && has_room() ? open(file) : std::nullopt;
  if (followed && !is_new) {
    followed->skip_to_end();
  }
  if (!followed || followed->is_finished()) {
    return nullptr;
  }
  Log& log = logs_.emplace_back(file.filename(), *identity, std::move(*followed), context_.locks);
  if (!is_new) {
    log.file.skip_to_end();  // Another trial may have added its last row and left meanwhile.
  }
  return &log;
}

bool FileSource::has_room() {
  // Each takes two descriptors, of the 1024 that a process usually has.
  constexpr std::size_t most_files = 200;
  if (logs_.size() == most_files) {
    FileSource::poll();
  }
  if (logs_.size() == most_files) {
    warn(fmt::format("metrics are read from only the first {} {} files of a trial", most_files,
                     name_));
  }
  return logs_.size() < most_files;
}

void FileSource::read(Log& log) {
  using Writer = WriterTurns::Writer;
  metrics_being_read_ = &metrics_[log.name];
  while (log.file.read_more()) {
    for (const WriterTurns::Turn& turn : log.turns.up_to(log.file.offset())) {
      const auto take = [&](LoggedRecord record) {
        if (turn.writer == Writer::ours) {
          report(std::move(record));
        } else if (turn.writer == Writer::unknown) {
          give_up(log);
        }
      };
      log.file.parse(take, turn.end);
    }
  }
  metrics_being_read_ = nullptr;
}

/// The values so far go too, since the last of them would pass for the result.
void FileSource::give_up(const Log& log) {
  context_.logged.add(name_, {.purge = Purge{std::exchange(metrics_[log.name], {})}});
  warn(
      fmt::format("several trials write into one {} at once, so no metrics are read from it; "
                  "have the script log under {{trial_dir}}",
                  shell_quote(log.name.native())));
}

}  // namespace sweepq

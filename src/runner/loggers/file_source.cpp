#include "runner/loggers/file_source.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"

namespace sweepq {

// The lock's name has no device in it, since hosts number a shared disk differently.
FileSource::Log::Log(Path its_name, FileIdentity its_identity, FollowedFile its_file,
                     const Path& locks)
    : name(std::move(its_name)),
      identity(its_identity),
      file(std::move(its_file)),
      lock(locks / ("writers." + to_hex(hash_bytes(name.native(), identity.inode)))) {}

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
  const std::optional<FileIdentity> identity = identity_of_file(file);
  if (!identity || find(identity) != logs_.end() || !has_room()) {
    return;
  }
  std::optional<FollowedFile> followed = open(file);
  if (followed && access != Access::write) {
    followed->skip_to_end();
  }
  if (followed && !followed->is_finished()) {
    logs_.emplace_back(file.filename(), *identity, std::move(*followed), context_.locks);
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
  while (log.file.read_more()) {
    if (log.lock.is_alone()) {
      log.file.parse([this](LoggedRecord record) { report(std::move(record)); });
      continue;
    }
    log.file.parse([&](const LoggedRecord&) {
      warn(fmt::format(
          "several trials write into one {} at once, so no more metrics are read from it; "
          "have the script log under {{trial_dir}}",
          shell_quote(log.name.native())));
    });
  }
}

}  // namespace sweepq

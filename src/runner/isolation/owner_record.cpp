#include "runner/isolation/owner_record.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

#include <fmt/format.h>

#include "base/error.h"
#include "base/file_lock.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/units.h"
#include "runner/polling.h"

namespace sweepq {
namespace {

void wait_for_lock(const Fd& record) {
  try {
    // Its holder may be copying a large file, or may be suspended.
    holds_within(10min, [&] { return try_lock(record, LockKind::exclusive); });
  } catch (const SystemError&) {  // NOLINT(bugprone-empty-catch): see below.
    // On a disk with no locks, only trials that write in the same instant go unnoticed.
  }
}

/// Not JSON, since a name need not be UTF-8.
std::optional<FileOwner> decode_owner(std::string_view text) {
  const std::vector<std::string_view> fields = split(text, '\0');
  const std::optional<TrialId> trial = parse_trial_id(fields[0]);
  if (!trial || fields.size() < 7) {
    return std::nullopt;
  }
  return FileOwner{.trial = *trial,
                   .folder = parse_integer(fields[1]).value_or(0),
                   .sweep = std::string(fields[2]),
                   .name = std::string(fields[3]),
                   .is_contested = fields[4] == "true",
                   .modified = parse_integer(fields[5]).value_or(0)};
}

std::string encode_owner(const FileOwner& owner) {
  return fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}{5}{0}{6}{0}", '\0', to_string(owner.trial),
                     owner.folder, owner.sweep, owner.name, owner.is_contested, owner.modified);
}

}  // namespace

std::optional<OwnerRecord> OwnerRecord::find(const Workspace& workspace, const Path& file) {
  return open(workspace, file, 0);
}

OwnerRecord OwnerRecord::make(const Workspace& workspace, const Path& file) {
  make_one_folder(workspace.file_owners());
  std::optional<OwnerRecord> record = open(workspace, file, O_CREAT);
  if (!record) {
    throw SystemError("record which trial wrote " + file.native());
  }
  return std::move(*record);
}

std::optional<OwnerRecord> OwnerRecord::open(const Workspace& workspace, const Path& file,
                                             int flags) {
  OwnerRecord record;
  record.path_ = workspace.file_owners() / to_hex(hash_bytes(file.native()));
  do {  // Its last holder may have erased it.
    record.record_ = Fd(::open(record.path_.c_str(), flags | O_RDWR | O_CLOEXEC, private_file));
    if (!record.record_) {
      return std::nullopt;
    }
    wait_for_lock(record.record_);
  } while (!is_same_file(record.record_, record.path_));

  record.owner_ = decode_owner(read_some(record.record_, std::size_t{2} * PATH_MAX));
  if (record.owner_ && record.owner_->modified != 0 &&
      record.owner_->modified != modified_time_of(file)) {
    record.owner_.reset();
  }
  return record;
}

void OwnerRecord::set_owner(std::optional<FileOwner> owner) {
  // What is left of a longer record comes after the last field, and is not read.
  const std::string text = owner ? encode_owner(*owner) : std::string(1, '\0');
  if (::pwrite(record_.get(), text.data(), text.size(), 0) != std::ssize(text)) {
    throw SystemError("record which trial wrote a file");
  }
  owner_ = std::move(owner);
}

std::int64_t modified_time_of(const Path& file) {
  struct stat status{};
  ::stat(file.c_str(), &status);
  return (status.st_mtim.tv_sec * std::nano::den) + status.st_mtim.tv_nsec;
}

std::int64_t inode_of(const Path& file) {
  struct stat status{};
  ::stat(file.c_str(), &status);
  return static_cast<std::int64_t>(status.st_ino);
}

}  // namespace sweepq

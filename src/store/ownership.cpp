#include "store/ownership.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/file_lock.h"
#include "base/json.h"
#include "base/socket.h"
#include "base/text.h"
#include "base/units.h"
#include "store/schema.h"

namespace sweepq {

SWEEPQ_JSON_FIELDS(Owner, process, socket, protocol)

namespace {

/// The highest N among the names `<prefix>N<suffix>` in a folder, or 0.
std::int64_t highest_number(const Path& folder, std::string_view prefix, std::string_view suffix) {
  std::int64_t highest = 0;
  for (const std::string& name : list_folder(folder)) {
    if (name.size() > prefix.size() + suffix.size() && name.starts_with(prefix) &&
        name.ends_with(suffix)) {
      const auto digits = name.substr(prefix.size(), name.size() - prefix.size() - suffix.size());
      highest = std::max(highest, parse_integer(digits).value_or(0));
    }
  }
  return highest;
}

std::int64_t latest_owner(const Workspace& workspace) {
  return highest_number(workspace.owners(), "owner.", "");
}

Path owner_file(const Workspace& workspace, std::int64_t number) {
  return workspace.owners() / fmt::format("owner.{}", number);
}

Path release_marker(const Path& owner_file) {
  return owner_file.native() + ".released";
}

/// Nothing if it let go, or if a power cut has emptied its file.
std::optional<Owner> read_unreleased(const Workspace& workspace, std::int64_t number) {
  const Path path = owner_file(workspace, number);
  if (path_exists(release_marker(path))) {
    return std::nullopt;
  }
  return parse_as<Owner>(read_if_exists(path).value_or(""));
}

bool may_be_alive(const Owner& owner) {
  return !is_on_this_host(owner.process) || is_running_here(owner.process);
}

void remove_traces_before(const Workspace& workspace, std::int64_t number,
                          const std::optional<Owner>& crashed) {
  for (const std::string& name : list_folder(workspace.owners())) {
    const auto parts = split(name, '.');
    if (parts.size() >= 2 && parse_integer(parts[1]).value_or(number) < number &&
        !name.ends_with(".tmp")) {
      ::unlink((workspace.owners() / name).c_str());
    }
  }
  if (crashed && is_on_this_host(crashed->process) && !crashed->socket.empty()) {
    ::unlink((runtime_folder() / Path(crashed->socket).filename()).c_str());
  }
}

std::int64_t store_generation(const Workspace& workspace) {
  return highest_number(workspace.root(), "store.", ".db");
}

Path store_file(const Workspace& workspace, std::int64_t generation) {
  return workspace.root() / fmt::format("store.{}.db", generation);
}

Path wal_of(const Path& database) {
  return database.native() + "-wal";
}

/// A file's size, and when it was last changed.
std::pair<std::int64_t, fs::file_time_type> fingerprint(const Path& file) {
  std::error_code absent;
  return {size_of_file(file), fs::last_write_time(file, absent)};
}

void copy_as_writable(const Path& from, const Path& to) {
  remove_tree(to);
  const Fd source = open_if_exists(from);
  if (!source) {
    return;
  }
  const Fd target = open_file(to, O_WRONLY | O_CREAT | O_EXCL);
  for (std::string chunk; !(chunk = read_some(source, SIZE_MAX)).empty();) {
    write_all(target, chunk, to);
  }
}

/// The WAL only grows between checkpoints, and any whole prefix of it is a state that was once
/// true. So a copy is sound unless the main file changed meanwhile.
std::unique_ptr<Database> copy_and_check(const Path& from, const Path& to) {
  for (int tries_left = 5; tries_left > 0; --tries_left) {
    const auto before = fingerprint(from);
    copy_as_writable(from, to);
    copy_as_writable(wal_of(from), wal_of(to));
    if (fingerprint(from) != before) {
      continue;
    }
    auto copy = open_store(to);
    if (copy->value<std::string>("PRAGMA quick_check") == "ok") {
      return copy;
    }
  }
  throw Error("cannot get a sound copy of " + from.string(), "if it is being written, try again");
}

void start_new_generation(const Workspace& workspace) {
  const std::int64_t generation = store_generation(workspace);
  if (generation == 0) {
    return;
  }
  const Path old_store = store_file(workspace, generation);
  const Path draft = workspace.root() / "store.draft";
  copy_and_check(old_store, draft);  // Closing it folds the WAL in.
  if (size_of_file(wal_of(draft)) > 0) {
    throw Error("cannot finish a copy of " + old_store.string(), "free some space");
  }
  sync_to_disk(draft);
  fs::rename(draft, store_file(workspace, generation + 1));
  sync_to_disk(workspace.root());
  remove_tree(old_store);
  remove_tree(wal_of(old_store));
}

}  // namespace

std::optional<Owner> find_owner(const Workspace& workspace) {
  std::optional<Owner> owner = read_unreleased(workspace, latest_owner(workspace));
  return owner && may_be_alive(*owner) ? owner : std::nullopt;
}

std::optional<Ownership> Ownership::acquire(const Workspace& workspace, const Owner& self,
                                            bool take_over) {
  const std::int64_t number = latest_owner(workspace) + 1;
  const std::optional<Owner> previous = read_unreleased(workspace, number - 1);
  const bool displaces = previous && take_over && !is_on_this_host(previous->process);
  if ((previous && may_be_alive(*previous) && !displaces) ||
      !create_exclusively(owner_file(workspace, number), to_text(self))) {
    return std::nullopt;
  }
  // If we were slow, this number may have been used and tidied away since we looked.
  if (latest_owner(workspace) != number) {
    return std::nullopt;
  }
  Ownership ownership(workspace, number);
  remove_traces_before(workspace, number, previous);
  if (displaces) {
    start_new_generation(workspace);
  }
  return ownership;
}

Ownership::Ownership(Workspace workspace, std::int64_t number)
    : workspace_(std::move(workspace)),
      path_(owner_file(workspace_, number)),
      successor_(owner_file(workspace_, number + 1)),
      file_(open_file(path_, O_RDONLY)) {}

Ownership::~Ownership() {
  if (file_ && is_still_held()) {
    try_append(release_marker(path_), "");  // It is empty, so that it can be made on a full disk.
  }
}

bool Ownership::is_still_held() const {
  return is_same_file(file_, path_) && !path_exists(successor_);
}

void Ownership::require_still_held() const {
  if (!is_still_held()) {
    throw Error(fmt::format("the workspace {} was deleted, moved or taken over",
                            workspace_.root().native()),
                "trials that were running are left to finish");
  }
}

std::unique_ptr<Database> Ownership::open_store() const {
  return sweepq::open_store(
      store_file(workspace_, std::max<std::int64_t>(store_generation(workspace_), 1)));
}

bool has_store(const Workspace& workspace) {
  return store_generation(workspace) > 0;
}

std::unique_ptr<Database> open_copy_of_store(const Workspace& workspace, const Path& folder) {
  return copy_and_check(store_file(workspace, store_generation(workspace)), folder / "store.db");
}

}  // namespace sweepq

#include "runner/gpu_claims.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <thread>

#include "base/error.h"
#include "base/file_lock.h"
#include "base/variables.h"
#include "runner/gpu_turns.h"
#include "runner/polling.h"

namespace sweepq {
namespace {

constexpr mode_t open_to_all = 01777;
constexpr mode_t readable_by_all = 0644;

Fd lock_folder(const Path& folder) {
  make_folders(folder.parent_path());
  if (::mkdir(folder.c_str(), open_to_all) == 0) {
    ::chmod(folder.c_str(), open_to_all);  // Whatever the umask.
  }
  Fd lock = open_file(folder, O_RDONLY | O_DIRECTORY);
  if (!holds_within(5s, [&] { return try_lock(lock, LockKind::exclusive); })) {
    throw SystemError("lock " + folder.string(), ETIMEDOUT);
  }
  return lock;
}

/// Anyone can put anything in the folder, so only small plain files are read.
std::optional<StandingClaim> read_if_standing(const Path& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  // The lock is tried first: once it is free, the file has all that will ever be written.
  const bool is_supervised = !try_lock(file, LockKind::shared);
  const std::optional<Claim> claim = parse_claim(read_some(file, SIZE_MAX));
  if (!claim) {
    return std::nullopt;
  }
  if (!is_supervised && find_survivors(*claim).empty()) {
    ::unlink(path.c_str());  // This fails for another user's, which is then just skipped.
    return std::nullopt;
  }
  return StandingClaim{*claim, status.st_uid};
}

bool has_room(const Path& folder, const Claim& claim) {
  std::map<std::string, GpuShare> taken;
  std::map<std::string, GpuShare> by_others;
  for (const StandingClaim& standing : read_gpu_claims(folder)) {
    for (const GpuGrant& gpu : standing.claim.placement.gpus) {
      taken[gpu.uuid] += gpu.share;
      by_others[gpu.uuid] += standing.claim.workspace == claim.workspace ? 0 : gpu.share;
    }
  }
  return std::ranges::all_of(claim.placement.gpus, [&](const GpuGrant& gpu) {
    return gpu.share == joint_share ? by_others[gpu.uuid] == 0
                                    : taken[gpu.uuid] + gpu.share <= whole_gpu;
  });
}

}  // namespace

Path gpu_claims_folder() {
  // Not /tmp, which is often private to a service or a job, nor /dev/shm, which logout may empty.
  return variable("SWEEPQ_CLAIMS_DIR").value_or("/var/tmp/sweepq-claims-1");
}

std::vector<StandingClaim> read_gpu_claims(const Path& folder) {
  std::vector<StandingClaim> claims;
  for (const std::string& name : list_folder(folder)) {
    if (Path(name).has_extension()) {
      continue;  // A workspace's wait for its turn.
    }
    if (auto standing = read_if_standing(folder / name)) {
      claims.push_back(std::move(*standing));
    }
  }
  return claims;
}

std::optional<GpuClaim> GpuClaim::take(const Path& folder, Claim claim) {
  const Fd folder_lock = lock_folder(folder);
  if (!has_room(folder, claim)) {
    return std::nullopt;
  }
  const Path path = folder / claim.token;
  GpuClaim taken(path, open_file(path, O_WRONLY | O_CREAT | O_EXCL));
  ::fchmod(taken.file_.get(), readable_by_all);
  while (!try_lock(taken.file_, LockKind::exclusive)) {
    std::this_thread::yield();  // A reader is testing the lock.
  }
  for (GpuGrant& gpu : claim.placement.gpus) {
    gpu.share = gpu.share == joint_share ? whole_gpu : gpu.share;
  }
  stop_waiting_for_gpus(folder, claim.workspace);
  claim.command.clear();  // Other users read this file.
  write_all(taken.file_, first_line(claim), path);
  return taken;
}

GpuClaim::~GpuClaim() {
  if (file_) {
    ::unlink(path_.c_str());
  }
}

}  // namespace sweepq

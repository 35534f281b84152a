#include "sdk/coroutines/machine.h"

#include <sys/stat.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/feasibility.h"
#include "targets/config_files.h"
#include "targets/this_machine.h"

namespace sweepq::sdk {
namespace {

std::int64_t whole_mb(std::uintmax_t bytes) {
  return static_cast<std::int64_t>(bytes / bytes_per_mb);
}

ResolvedPool disk_for(const GrantRequest& wanted, const SourcePosition& where) {
  const Path path = wanted.pool.name;
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) {
    throw SystemError("measure the disk of " + path.string());
  }
  const fs::space_info space = fs::space(path);
  if (wanted.amount > whole_mb(space.capacity)) {
    throw Error(where,
                fmt::format("{} MB can never be granted: the disk of {} holds {} MB", wanted.amount,
                            path.native(), whole_mb(space.capacity)),
                "ask for less");
  }
  // One that is larger than the free space gets the disk to itself, and then waits for room.
  return {wanted.pool, fmt::format("MB of disk {}", status.st_dev),
          std::max(whole_mb(space.available), wanted.amount)};
}

}  // namespace

std::int64_t free_mb_at(const Path& path) {
  std::error_code unknown;
  const fs::space_info space = fs::space(path, unknown);
  return unknown ? 0 : whole_mb(space.available);
}

Machine::Machine(const Project& project)
    : workspace_(project.workspace),
      config_(load_config(project.config_files)),
      host_{.rules = config_.local, .reading = read_cpus_and_memory(variables_)} {}

ResolvedPool Machine::source_for(const GrantRequest& wanted, const SourcePosition& where) {
  const Pool& pool = wanted.pool;
  if (pool.kind == PoolKind::gpus) {
    return gpus_for(wanted, where);
  }
  if (pool.kind == PoolKind::disk) {
    return disk_for(wanted, where);
  }
  if (pool.kind == PoolKind::named) {
    require_pools({{pool.name, wanted.amount}}, config_.pools, where);
    return {pool, pool.name, config_.pools.at(pool.name)};
  }
  const bool is_counter = pool.kind == PoolKind::counter;
  const std::int64_t size = is_counter ? pool.size : host_.rules.cpus.value_or(host_.reading.cpus);
  if (wanted.amount > size) {
    throw Error(where,
                fmt::format("{} can never be granted: {} has {}",
                            count_of(wanted.amount, is_counter ? "unit" : "CPU"),
                            is_counter ? "the pool" : "this machine", size),
                "ask for fewer");
  }
  return {pool, pool.name, size};
}

ResolvedPool Machine::gpus_for(const GrantRequest& wanted, const SourcePosition& where) {
  if (!std::exchange(has_read_gpus_, true)) {
    host_.reading = read_this_machine(variables_, workspace_);
    for (const Gpu& gpu : host_.reading.gpus) {
      devices_.push_back({gpu});
    }
    for (const Device* device : allowed_devices(devices_, {}, visible_gpus(variables_))) {
      visible_.push_back(device->gpu.uuid);
    }
  }
  std::vector<std::string> uuids = visible_;
  // With no GPU at all, `require_fit` says why.
  if (wanted.pool.gpus && !devices_.empty()) {
    uuids.clear();
    for (const std::size_t ordinal : *wanted.pool.gpus) {
      if (ordinal >= visible_.size()) {
        throw Error(where,
                    fmt::format("the pool has GPU {}, but this script sees {}", ordinal,
                                count_of(std::ssize(visible_), "GPU")),
                    "number them from 0, as CUDA does; `sweepq gpus` lists them");
      }
      uuids.push_back(visible_[ordinal]);
    }
    if (wanted.amount > std::ssize(uuids)) {
      throw Error(where,
                  fmt::format("{} can never be granted: the pool has {}",
                              count_of(wanted.amount, "GPU"), uuids.size()),
                  "ask for fewer");
    }
  }
  require_fit({.gpus = static_cast<double>(wanted.amount)},
              {.ignores_cpu_count = true, .visible_gpus = uuids}, host_, where);
  const auto usable = std::ssize(allowed_devices(devices_, host_.rules, uuids));
  return {wanted.pool, join(uuids, ","),
          std::max<std::int64_t>(usable - host_.rules.leave_free, wanted.amount), uuids};
}

GrantReply Machine::describe(const Placement& placement) const {
  GrantReply reply;
  for (const GpuGrant& gpu : placement.gpus) {
    const auto ordinal = std::ranges::find(visible_, gpu.uuid) - visible_.begin();
    reply.ordinals.push_back(static_cast<std::size_t>(ordinal));
    reply.uuids.push_back(gpu.uuid);
  }
  return reply;
}

}  // namespace sweepq::sdk

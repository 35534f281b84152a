#include "targets/cloud/sizing.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace sweepq::cloud {
namespace {

double trials_on_the_gpus(const Resources& trial, const HostReading& host, const HostRules& rules) {
  constexpr std::int64_t large_gpu_mib = 80'000;
  const std::size_t allowed =
      std::min(host.gpus.size(), rules.gpus ? rules.gpus->size() : SIZE_MAX);
  const double gpus = static_cast<double>(allowed) - rules.leave_free;
  double share = trial.gpus < 1 ? trial.gpus : 0;
  if (trial.gpu_memory_mib > 0 && !host.gpus.empty()) {
    const std::int64_t size = host.gpus.front().memory_mib.value_or(large_gpu_mib);
    share = std::max(share, static_cast<double>(trial.gpu_memory_mib) / static_cast<double>(size));
  }
  const double to_a_gpu = share > 0 ? std::floor((1 / share) + 1e-6) : 1;
  return std::floor(gpus / std::ceil(trial.gpus)) * to_a_gpu;
}

}  // namespace

Duration working_life(Duration max_age) {
  return max_age - std::min<Duration>(max_age / 10, 5min);
}

double hosts_filled_by(int trials, const Resources& trial, const HostReading& host,
                       const HostRules& rules) {
  double to_a_host = 1e6;
  if (trial.cpus > 0) {
    const int by_cpus = rules.cpus.value_or(host.cpus) / trial.cpus;
    to_a_host = by_cpus;
  }
  if (trial.memory_mib > 0) {
    const std::int64_t by_memory = rules.memory_mib.value_or(host.memory_mib) / trial.memory_mib;
    to_a_host = std::min(to_a_host, static_cast<double>(by_memory));
  }
  if (trial.gpus > 0) {
    to_a_host = std::min(to_a_host, trials_on_the_gpus(trial, host, rules));
  }
  const double side_by_side = trials / std::max(to_a_host, 1.0);
  return trial.nodes > 1 ? std::ceil(side_by_side) * trial.nodes : side_by_side;
}

}  // namespace sweepq::cloud

#include "base/gpu.h"

#include "base/json.h"

namespace sweepq {

SWEEPQ_JSON_FIELDS(Gpu, uuid, index, name, memory_mib, used_mib, claimed_by_others)
SWEEPQ_JSON_FIELDS(HostReading, cpus, memory_mib, gpus, gpu_problem)
SWEEPQ_JSON_FIELDS(GpuGrant, uuid, index, share)
SWEEPQ_JSON_FIELDS(Placement, host, gpus, job)

std::vector<std::string> gpu_indices(const Placement& placement) {
  std::vector<std::string> indices;
  indices.reserve(placement.gpus.size());
  for (const GpuGrant& gpu : placement.gpus) {
    indices.push_back(gpu.index);
  }
  return indices;
}

}  // namespace sweepq

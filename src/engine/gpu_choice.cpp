#include "engine/gpu_choice.h"

#include <algorithm>
#include <cmath>

namespace sweepq {
namespace {

GpuShare share_of(std::int64_t mib, const Gpu& gpu) {
  return gpu.memory_mib > 0 ? mib * whole_gpu / *gpu.memory_mib : whole_gpu;
}

GpuShare share_wanted(const Gpu& gpu, const GpuRequest& request) {
  const Resources& resources = request.resources;
  if (request.to_itself || gpu.is_exclusive ||
      (resources.gpus >= 1 && resources.gpu_memory_mib == 0)) {
    return whole_gpu;
  }
  // Rounded down, so that six sixths fit.
  const GpuShare by_fraction =
      resources.gpus < 1 ? static_cast<GpuShare>(resources.gpus * whole_gpu) : 0;
  const GpuShare by_size =
      resources.gpu_memory_mib > 0 ? share_of(resources.gpu_memory_mib, gpu) : 0;
  return std::max({by_fraction, by_size, GpuShare{1}});
}

/// What would be free if our attempts were gone.
GpuShare room_for_us(const Device& device, const GpuRequest& request) {
  GpuShare room = whole_gpu - device.gpu.claimed_by_others;
  if (request.resources.gpu_memory_mib > 0 && !request.to_itself &&
      device.foreign_mib > idle_use_mib && device.gpu.memory_mib) {
    room -= share_of(device.foreign_mib, device.gpu);
  }
  return room;
}

bool is_free_enough(const Device& device, const GpuRequest& request) {
  return device.foreign_mib <= idle_use_mib || !device.gpu.memory_mib ||
         static_cast<double>(device.foreign_mib) <=
             (1 - request.least_free) * static_cast<double>(*device.gpu.memory_mib);
}

bool is_untouched(const Device& device) {
  return device.held == 0 && device.gpu.claimed_by_others == 0;
}

/// Drops the least preferred of the untouched devices.
void leave_some_free(std::vector<const Device*>& devices, const HostRules& rules) {
  const auto ours_or_free = std::ranges::count_if(
      devices, [](const Device* device) { return device->held > 0 || is_untouched(*device); });
  const std::ptrdiff_t kept_anyway = rules.use_last_free ? 1 : 0;
  auto to_leave = std::min<std::ptrdiff_t>(rules.leave_free, ours_or_free - kept_anyway);
  for (auto device = devices.end(); device != devices.begin() && to_leave > 0;) {
    if (is_untouched(**--device)) {
      device = devices.erase(device);
      --to_leave;
    }
  }
}

/// A trial for which the host's other GPUs can never do takes its chance, or it would wait for
/// good.
void avoid_suspects(std::vector<const Device*>& candidates, std::span<const Device> devices,
                    const GpuRequest& request) {
  const auto is_barred = [&](const Device& device) { return device.suspicion.bars(request.trial); };
  const auto others = std::ranges::count_if(candidates, [&](const Device* device) {
    return !is_barred(*device) && suits(device->gpu, request.resources);
  });
  if (others >= gpu_count(request.resources) || std::ranges::all_of(devices, is_barred)) {
    std::erase_if(candidates, [&](const Device* device) { return is_barred(*device); });
  }
}

std::vector<const Device*> pick_named(const std::vector<const Device*>& devices,
                                      const std::vector<std::string>& names, bool stop_at_unknown) {
  std::vector<const Device*> picked;
  for (const std::string& name : names) {
    const std::size_t before = picked.size();
    for (const Device* device : devices) {
      if (is_named(device->gpu, name) && std::ranges::count(picked, device) == 0) {
        picked.push_back(device);
      }
    }
    if (stop_at_unknown && picked.size() == before) {
      break;
    }
  }
  return picked;
}

}  // namespace

int gpu_count(const Resources& resources) {
  return static_cast<int>(std::ceil(resources.gpus));
}

bool suits(const Gpu& gpu, const Resources& resources) {
  // CUDA shows a process at most one MIG instance.
  if (gpu.is_mig_instance() && gpu_count(resources) > 1) {
    return false;
  }
  if (gpu.memory_mib && *gpu.memory_mib < resources.gpu_memory_mib) {
    return false;
  }
  return resources.gpu_types.empty() ||
         std::ranges::any_of(resources.gpu_types, [&](const std::string& type) {
           return is_gpu_of_type(gpu.name, type);
         });
}

bool is_busy(const Device& device, const HostRules& rules) {
  if (rules.busy_above.mib) {
    return device.foreign_mib > *rules.busy_above.mib;
  }
  return device.gpu.memory_mib &&
         static_cast<double>(device.foreign_mib) >
             rules.busy_above.share * static_cast<double>(*device.gpu.memory_mib);
}

std::vector<const Device*> allowed_devices(std::span<const Device> devices, const HostRules& rules,
                                           const std::optional<std::vector<std::string>>& visible) {
  std::vector<const Device*> allowed;
  for (const Device& device : devices) {
    allowed.push_back(&device);
  }
  if (visible) {
    // As in CUDA, an entry that names no GPU hides those after it.
    allowed = pick_named(allowed, *visible, /*stop_at_unknown=*/true);
  }
  if (rules.gpus) {
    allowed = pick_named(allowed, *rules.gpus, /*stop_at_unknown=*/false);
  }
  std::erase_if(allowed, [](const Device* device) { return !device->gpu.fault.empty(); });
  return allowed;
}

GpuChoice choose_gpus(std::span<const Device> devices, const HostRules& rules,
                      const GpuRequest& request) {
  std::vector<const Device*> candidates = allowed_devices(devices, rules, request.visible);
  avoid_suspects(candidates, devices, request);
  std::erase_if(candidates, [&](const Device* device) { return is_busy(*device, rules); });
  leave_some_free(candidates, rules);
  std::erase_if(candidates, [&](const Device* device) {
    return device->gpu.is_others_turn || !suits(device->gpu, request.resources) ||
           !is_free_enough(*device, request) ||
           share_wanted(device->gpu, request) > room_for_us(*device, request);
  });
  const int count = gpu_count(request.resources);
  if (std::ssize(candidates) < count) {
    return {};
  }

  const auto room_left = [&](const Device* device) {
    return room_for_us(*device, request) - device->held - share_wanted(device->gpu, request);
  };
  // Those with room come first, the shared ones before the untouched, which keeps whole GPUs whole.
  // Then those that are nearest to having room.
  std::ranges::stable_sort(candidates, {}, [&](const Device* device) {
    return std::tuple(std::max<GpuShare>(-room_left(device), 0), device->suspicion.streak,
                      is_untouched(*device));
  });
  GpuChoice choice;
  for (const Device* device : std::span(candidates).first(static_cast<std::size_t>(count))) {
    choice.grants.push_back({device->gpu.uuid, device->gpu.index,
                             share_wanted(device->gpu, request), device->gpu.has_cuda_index});
    choice.free += room_left(device) >= 0 ? 1 : 0;
    choice.is_partly_free = choice.is_partly_free || device->held < room_for_us(*device, request);
  }
  return choice;
}

}  // namespace sweepq

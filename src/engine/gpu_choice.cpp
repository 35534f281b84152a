#include "engine/gpu_choice.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/text.h"

namespace sweepq {
namespace {

bool is_alphanumeric(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0;
}

std::string letters_and_digits(std::string_view text) {
  std::string kept = to_lower(text);
  std::erase_if(kept, [](char c) { return !is_alphanumeric(c); });
  return kept;
}

/// Whether `type` spells a run of whole words of `name`: `a100` and `rtx3090` are found in "NVIDIA
/// A100-SXM4-80GB" and "GeForce RTX 3090", but `a10` is not.
bool is_of_type(std::string_view name, std::string_view type) {
  const std::string wanted = letters_and_digits(type);
  for (std::size_t start = 0; start < name.size(); ++start) {
    if (start > 0 && is_alphanumeric(name[start - 1])) {
      continue;
    }
    for (std::size_t end = start + 1; end <= name.size(); ++end) {
      const bool ends_word = end == name.size() || !is_alphanumeric(name[end]);
      if (ends_word && letters_and_digits(name.substr(start, end - start)) == wanted) {
        return true;
      }
    }
  }
  return false;
}

GpuShare share_of(std::int64_t mib, const Gpu& gpu) {
  return gpu.memory_mib > 0 ? mib * whole_gpu / *gpu.memory_mib : whole_gpu;
}

GpuShare share_wanted(const Gpu& gpu, const GpuWish& wish) {
  const Resources& resources = wish.resources;
  if (wish.to_itself || (resources.gpus >= 1 && resources.gpu_memory_mib == 0)) {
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
GpuShare room_for_us(const Device& device, const GpuWish& wish) {
  GpuShare room = whole_gpu - device.gpu.claimed_by_others;
  if (wish.resources.gpu_memory_mib > 0 && !wish.to_itself && device.foreign_mib > idle_use_mib &&
      device.gpu.memory_mib) {
    room -= share_of(device.foreign_mib, device.gpu);
  }
  return room;
}

bool is_free_enough(const Device& device, const GpuWish& wish) {
  return device.foreign_mib <= idle_use_mib || !device.gpu.memory_mib ||
         static_cast<double>(device.foreign_mib) <=
             (1 - wish.least_free) * static_cast<double>(*device.gpu.memory_mib);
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
         std::ranges::any_of(resources.gpu_types,
                             [&](const std::string& type) { return is_of_type(gpu.name, type); });
}

bool is_busy(const Device& device, const HostRules& rules) {
  if (rules.busy_above.mib) {
    return device.foreign_mib > *rules.busy_above.mib;
  }
  return device.gpu.memory_mib &&
         static_cast<double>(device.foreign_mib) >
             rules.busy_above.share * static_cast<double>(*device.gpu.memory_mib);
}

bool is_named(const Gpu& gpu, std::string_view name) {
  const bool is_uuid = name.starts_with("GPU-") || name.starts_with("MIG-");
  return is_uuid ? gpu.uuid.starts_with(name)
                 : gpu.index == name || gpu.index.starts_with(std::string(name) + ':');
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
  return allowed;
}

GpuChoice choose_gpus(std::span<const Device> devices, const HostRules& rules,
                      const GpuWish& wish) {
  std::vector<const Device*> candidates = allowed_devices(devices, rules, wish.visible);
  std::erase_if(candidates, [&](const Device* device) { return is_busy(*device, rules); });
  leave_some_free(candidates, rules);
  std::erase_if(candidates, [&](const Device* device) {
    return !suits(device->gpu, wish.resources) || !is_free_enough(*device, wish) ||
           share_wanted(device->gpu, wish) > room_for_us(*device, wish);
  });
  const int count = gpu_count(wish.resources);
  if (std::ssize(candidates) < count) {
    return {};
  }

  const auto room_left = [&](const Device* device) {
    return room_for_us(*device, wish) - device->held - share_wanted(device->gpu, wish);
  };
  // Those with room come first, the shared ones before the untouched, which keeps whole GPUs whole.
  // Then those that are nearest to having room.
  std::ranges::stable_sort(candidates, {}, [&](const Device* device) {
    return std::pair(std::max<GpuShare>(-room_left(device), 0), is_untouched(*device));
  });
  GpuChoice choice;
  for (const Device* device : std::span(candidates).first(static_cast<std::size_t>(count))) {
    choice.grants.push_back({device->gpu.uuid, device->gpu.index, share_wanted(device->gpu, wish)});
    choice.free += room_left(device) >= 0 ? 1 : 0;
    choice.is_partly_free = choice.is_partly_free || device->held < room_for_us(*device, wish);
  }
  return choice;
}

}  // namespace sweepq

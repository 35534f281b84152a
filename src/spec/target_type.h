#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "base/enum_names.h"
#include "spec/document.h"

namespace sweepq {

enum class TargetType : std::uint8_t { local, ssh, slurm, ec2, gce };
inline constexpr auto target_type_names =
    name_values<TargetType>("local", "ssh", "slurm", "ec2", "gce");

/// `local` if the target names no type.
TargetType type_of_target(const Node& target);

/// Requires keys from these groups, or those that every target may have.
void check_target_keys(const Node& target,
                       std::initializer_list<std::span<const std::string_view>> groups);

}  // namespace sweepq

#pragma once

#include <cstddef>
#include <cstdint>

// Input past these limits is refused before it costs much time or memory. docs/spec.md lists them.

namespace sweepq {

inline constexpr std::size_t most_yaml_bytes = 8 << 20;
inline constexpr std::size_t most_csv_bytes = 64 << 20;
inline constexpr std::size_t most_script_bytes = 4 << 20;
inline constexpr std::size_t most_config_bytes = 1 << 20;

/// Of YAML collections, of substitutions in a shell command, and of expressions that wait for one
/// another.
inline constexpr int deepest_nesting = 32;

/// Counted with every alias written out.
inline constexpr std::size_t most_yaml_nodes = 200'000;
inline constexpr std::size_t most_expanded_yaml_bytes = 16 << 20;

/// Linux passes no longer argument to a program.
inline constexpr std::size_t most_value_bytes = 128 << 10;

inline constexpr std::size_t most_parameters = 1000;
inline constexpr std::int64_t most_seeds = 100'000;
inline constexpr std::uint64_t most_trials = 10'000'000;

}  // namespace sweepq

#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "spec/definition.h"
#include "spec/experiment.h"

// A document with `steps` becomes a definition for each, and each is read and stored by itself.

namespace sweepq {

bool is_pipeline(const Node& document);

/// Moves the top-level keys into the steps that lack them, but for `name` and `priority`.
void spread_defaults(Node& pipeline);

/// As `apply_flags`. A flag about where or how long trials run goes to every step, and one about
/// values to the steps that have such values.
void apply_flags_to_steps(Node& pipeline, const SpecFlags& flags);

/// In the file's order. Any other definition is its own only step.
std::vector<Definition> split_into_steps(Definition definition);

/// The places of the steps, each after those that it needs. Refuses a cycle, and a placeholder that
/// its step cannot fill.
std::vector<std::size_t> order_steps(std::span<const Step* const> steps);

}  // namespace sweepq

#pragma once

#include <string>
#include <vector>

#include "spec/definition.h"

namespace sweepq {

/// The names in a step's `target`, in order of preference. Throws if one is there twice.
std::vector<Node> named_targets(const Node& step);

/// What `--target a,b` stands for.
Node parse_target_flag(const std::string& text, const std::string& flag = "--target");

/// The definition as it is on each of its targets: it names that one alone, and has its settings.
std::vector<Definition> split_by_target(Definition definition);

}  // namespace sweepq

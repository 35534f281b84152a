#pragma once

// Where Gavel's code makes choices that a policy's definition leaves open. Only a simulation of
// Gavel wants these.

#include <cstddef>
#include <functional>
#include <utility>

#include "policy/policy.h"

namespace sweepq::policy {

/// Which of the many best allocations Gavel would return. Its interior-point solver ends in the
/// middle of them, and gives every job a trace of every type that it can use. `best` and `memory`
/// are what `allocate` left.
///
/// Policies that pack, and max-min fairness, where the choice matters little, get `best` back.
Allocation central_optimum(const Policy& policy, const Problem& problem, const Memory& memory,
                           Allocation best);

/// Two different numbers below its argument.
using DrawTwo = std::function<std::pair<std::size_t, std::size_t>(std::size_t)>;

/// Gandiva with the caller's draws. A pair gets no time on a type that it cannot share.
Allocation gandiva_without_turns(const Problem& problem, Memory& memory, const DrawTwo& draw_two);

}  // namespace sweepq::policy

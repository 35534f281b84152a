#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.h"

namespace sweepq::policy {

/// A job for each row of rates, with a profile of its own.
inline Problem problem_of(std::vector<GpuType> types,
                          std::initializer_list<std::vector<double>> rates) {
  Problem problem{.gpu_types = std::move(types)};
  problem.speeds = Speeds(problem.gpu_types.size());
  for (const std::vector<double>& row : rates) {
    problem.jobs.push_back({.id = problem.jobs.size(), .profile = problem.speeds.add(row)});
  }
  return problem;
}

inline void let_share(Problem& problem, Profile first, Profile second,
                      const std::vector<double>& first_rates,
                      const std::vector<double>& second_rates) {
  problem.speeds.set_shared(first, second, first_rates, second_rates);
}

inline Policy named(std::string_view name) {
  return policy_named(name, {"test"});
}

inline Allocation solve(const Policy& policy, const Problem& problem) {
  Memory memory;
  return allocate(policy, problem, memory);
}

inline std::vector<double> throughputs(std::string_view name, const Problem& problem) {
  return effective_throughputs(problem, solve(named(name), problem));
}

}  // namespace sweepq::policy

#pragma once

// The allocation policies of Gavel (Narayanan et al., OSDI 2020), and `min_jct`. They read no
// clock, file or global generator. docs/policies.md has the maths.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/json_fwd.h"
#include "policy/problem.h"

namespace sweepq::policy {

enum class Family : std::uint8_t {
  fifo,
  max_min_fairness,
  water_filling,
  finish_time_fairness,
  min_total_duration,
  max_throughput,
  max_throughput_per_dollar,
  min_jct,
  isolated,
  allox,
  gandiva,
};

/// What a policy knows of speeds: the plain name, `_perf` or `_packed`.
enum class Form : std::uint8_t { plain, perf, packed };

enum class Solver : std::uint8_t {
  fast,
  /// One variable for each job or pair and GPU type, through CLP: slow, and a check on `fast`.
  lp,
};

/// How POP (Narayanan et al., SOSP 2021) cuts a problem into parts.
enum class Split : std::uint8_t {
  /// Job i goes to part i mod K, which has floor(count / K) GPUs of each type.
  modulo,
  /// Like jobs are dealt out evenly, and every GPU goes to some part.
  balanced,
};

struct Policy {
  std::string name;
  Family family = Family::fifo;
  Form form = Form::perf;
  bool meets_deadlines = false;
  /// The part of the waiting jobs that AlloX considers.
  double alpha = 1;

  Solver solver = Solver::fast;
  /// POP's number of parts, which are solved on threads.
  std::size_t parts = 1;
  Split split = Split::modulo;
  /// Gavel's job-type formulation of `max_min_fairness_packed`: all jobs of a profile and scale
  /// spend the same time with each other.
  bool by_job_type = false;
  /// For `fifo` and `gandiva`.
  std::uint64_t seed = 0;

  /// It may give shares to pairs, so it wants the shared rates.
  bool packs() const { return form == Form::packed; }
  /// Shares are 0 or 1, and a job without one must not be used to fill a spare GPU.
  bool is_fifo() const { return family == Family::fifo; }
  /// It does not tell GPU types apart, so Gavel's rounds visit them in a random order.
  bool shuffles_types() const { return form == Form::plain; }
  bool reads_prices() const { return family == Family::max_throughput_per_dollar; }
  /// The others are procedures, to which `solver`, `parts` and `split` mean nothing.
  bool optimises() const {
    return family != Family::fifo && family != Family::isolated && family != Family::allox &&
           family != Family::gandiva;
  }
  /// AlloX throws Error for a job of more than one GPU.
  bool takes_multi_gpu_jobs() const { return family != Family::allox; }
};

/// Throws Error, offering the nearest name, if there is no such policy. `where` is for that error.
Policy policy_named(std::string_view name, const SourcePosition& where);
std::vector<std::string> policy_names();

/// What a policy remembers of a job that was in the last problem.
struct JobMemory {
  std::uint64_t id = 0;
  /// `fifo` and AlloX: where it was placed, or -1.
  int gpu_type = -1;
  /// Gandiva: the job that it shares with, or its own id.
  std::uint64_t partner = 0;
  /// Finish-time fairness, as of the last solve.
  double isolated_seconds = 0;
  double isolated_rate = 0;
  double remaining_steps = 0;
};

/// All that a policy carries from one solve to the next. Start with an empty one. The same policy,
/// problem and memory always give the same allocation.
struct Memory {
  std::uint64_t solves = 0;
  /// Sorted by id.
  std::vector<JobMemory> jobs;
};
SWEEPQ_JSON(JobMemory);
SWEEPQ_JSON(Memory);

/// Any problem with finite, non-negative numbers has an answer: a job that can run nowhere gets
/// nothing, and is left out of the objective. Calls with separate memories may run at once.
Allocation allocate(const Policy& policy, const Problem& problem, Memory& memory);

}  // namespace sweepq::policy

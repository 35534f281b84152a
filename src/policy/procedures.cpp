#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "base/random.h"
#include "policy/as_in_gavel.h"
#include "policy/families.h"

namespace sweepq::policy {
namespace {

/// FIFO pairs two jobs only if together they do this many times the work of one.
constexpr double least_packing_gain = 1.5;

/// Depends on the number of the solve, so that there is no generator to keep.
Random draws_for(const Policy& policy, const Memory& memory) {
  return Random(Random(policy.seed).next() ^ Random(~memory.solves).next());
}

/// The sum over both jobs of shared rate / solo rate. Zero if they cannot share the type.
double packing_gain(const Speeds& speeds, const Job& one, const Job& other, std::size_t type) {
  const auto part = [&](const Job& own, const Job& partner) {
    const std::span<const double> shared = speeds.shared(own.profile, partner.profile);
    const double alone = speeds.alone(own.profile)[type];
    return shared.empty() || alone == 0 ? 0 : shared[type] / alone;
  };
  const double first = one.scale == other.scale ? part(one, other) : 0;
  const double second = first > 0 ? part(other, one) : 0;
  return second > 0 ? first + second : 0;
}

/// Whole GPUs, handed out in the order of arrival.
class Queue {
 public:
  explicit Queue(const Problem& problem)
      : problem_(problem), allocation_(problem.jobs.size(), problem.gpu_types.size()) {
    for (const GpuType& type : problem.gpu_types) {
      free_.push_back(type.count);
    }
  }

  /// Returns the first job that may look for a partner.
  std::size_t place_on_fastest() {
    std::size_t job = 0;
    for (; job < problem_.jobs.size() && has_free_gpu(); ++job) {
      const std::optional<std::size_t> type = fastest_with_room(job);
      if (!type) {
        return job + 1;  // Gavel leaves out the job that did not fit.
      }
      if (rate(job, *type) > 0) {
        place(job, *type);
      }
    }
    return job;
  }

  void find_partners(std::size_t first_waiting) {
    for (std::size_t job = first_waiting; job < problem_.jobs.size(); ++job) {
      auto best = placed_.end();
      double best_gain = least_packing_gain;
      for (auto host = placed_.begin(); host != placed_.end(); ++host) {
        const double gain =
            packing_gain(problem_.speeds, problem_.jobs[host->job], problem_.jobs[job], host->type);
        if (gain > best_gain) {
          best = host;
          best_gain = gain;
        }
      }
      if (best == placed_.end()) {
        break;
      }
      allocation_.alone(best->job, best->type) = 0;
      allocation_.pairs.push_back({best->job, job, best->type, 1});
      placed_.erase(best);
    }
    tidy_pairs(allocation_.pairs);
  }

  /// Placed jobs stay. The others take a type that a finished job left, or else any with room.
  void place_blindly(Random draws, Memory& memory) {
    std::vector<int> vacated(free_.size());
    for (const JobMemory& known : memory.jobs) {
      if (is_type(known.gpu_type)) {
        ++vacated[known.gpu_type];
      }
    }
    std::vector<std::size_t> waiting;
    for (std::size_t job = 0; job < problem_.jobs.size(); ++job) {
      const JobMemory* known = recall(memory, problem_.jobs[job]);
      if (known && is_type(known->gpu_type) && suits(job, known->gpu_type)) {
        --vacated[known->gpu_type];
        place(job, known->gpu_type);
      } else if (could_ever_run(job)) {
        waiting.push_back(job);
      }
    }
    for (const std::size_t job : waiting) {
      const std::optional<std::size_t> type = pick_blindly(job, vacated, draws);
      if (!type) {
        break;
      }
      --vacated[*type];
      place(job, *type);
    }
    std::vector<JobMemory> places;
    for (const auto& [job, type] : placed_) {
      places.push_back({.id = problem_.jobs[job].id, .gpu_type = static_cast<int>(type)});
    }
    remember(memory, std::move(places));
  }

  Allocation take() { return std::move(allocation_); }

 private:
  struct Placed {
    std::size_t job = 0;
    std::size_t type = 0;
  };

  double rate(std::size_t job, std::size_t type) const {
    return problem_.speeds.alone(problem_.jobs[job].profile)[type];
  }

  bool is_type(int type) const { return type >= 0 && std::cmp_less(type, free_.size()); }

  bool has_free_gpu() const {
    return std::ranges::any_of(free_, [](int count) { return count > 0; });
  }

  bool suits(std::size_t job, std::size_t type) const {
    return free_[type] >= problem_.jobs[job].scale && rate(job, type) > 0;
  }

  bool could_ever_run(std::size_t job) const {
    for (std::size_t type = 0; type < free_.size(); ++type) {
      if (problem_.gpu_types[type].count >= problem_.jobs[job].scale && rate(job, type) > 0) {
        return true;
      }
    }
    return false;
  }

  std::optional<std::size_t> fastest_with_room(std::size_t job) const {
    std::optional<std::size_t> best;
    for (std::size_t type = 0; type < free_.size(); ++type) {
      if (free_[type] < problem_.jobs[job].scale) {
        continue;
      }
      if (!best || rate(job, type) > rate(job, *best) ||
          (rate(job, type) == rate(job, *best) &&
           problem_.gpu_types[type].name < problem_.gpu_types[*best].name)) {
        best = type;
      }
    }
    return best;
  }

  std::optional<std::size_t> pick_blindly(std::size_t job, const std::vector<int>& vacated,
                                          Random& draws) const {
    std::vector<std::size_t> suitable;
    for (std::size_t type = 0; type < free_.size(); ++type) {
      if (suits(job, type)) {
        if (vacated[type] > 0) {
          return type;
        }
        suitable.push_back(type);
      }
    }
    return suitable.empty() ? std::nullopt : std::optional(suitable[draws.below(suitable.size())]);
  }

  void place(std::size_t job, std::size_t type) {
    allocation_.alone(job, type) = 1;
    free_[type] -= problem_.jobs[job].scale;
    placed_.push_back({job, type});
  }

  const Problem& problem_;
  Allocation allocation_;
  std::vector<int> free_;
  /// Those without a partner.
  std::vector<Placed> placed_;
};

/// Gives each job or pair an equal share of every type. `partners` has each job's partner, or the
/// job itself. On a type that a pair cannot share, each of its jobs gets `turn` of the share.
Allocation share_equally(const Problem& problem, const std::vector<std::size_t>& partners,
                         double turn) {
  Allocation allocation(problem.jobs.size(), problem.gpu_types.size());
  const double gpus = total_gpus(whole(problem));
  std::size_t units = 0;
  for (std::size_t job = 0; job < partners.size(); ++job) {
    units += partners[job] >= job ? 1 : 0;
  }
  for (std::size_t job = 0; job < partners.size() && gpus > 0; ++job) {
    const Job& own = problem.jobs[job];
    const std::size_t partner = partners[job];
    for (std::size_t type = 0; type < problem.gpu_types.size(); ++type) {
      const double share =
          isolated_time(gpus, units, own.scale) * problem.gpu_types[type].count / gpus;
      if (partner == job || packing_gain(problem.speeds, own, problem.jobs[partner], type) == 0) {
        const bool runs = problem.speeds.alone(own.profile)[type] > 0;
        const double own_share = partner == job ? share : share * turn;
        allocation.alone(job, type) = runs ? own_share : 0;
      } else if (job < partner) {
        allocation.pairs.push_back({job, partner, type, share});
      }
    }
  }
  tidy_pairs(allocation.pairs);
  return allocation;
}

std::vector<std::size_t> no_partners(const Problem& problem) {
  std::vector<std::size_t> partners(problem.jobs.size());
  std::iota(partners.begin(), partners.end(), 0);
  return partners;
}

bool has_paid_off(const Problem& problem, const Job& one, const Job& other) {
  double total = 0;
  for (std::size_t type = 0; type < problem.gpu_types.size(); ++type) {
    const double gain = packing_gain(problem.speeds, one, other, type);
    if (gain == 0) {
      return false;
    }
    total += gain;
  }
  return total >= 1;
}

std::vector<std::size_t> lasting_partners(const Problem& problem, const Memory& memory) {
  std::unordered_map<std::uint64_t, std::size_t> index_of;
  for (std::size_t job = 0; job < problem.jobs.size(); ++job) {
    index_of[problem.jobs[job].id] = job;
  }
  std::vector<std::size_t> partners = no_partners(problem);
  for (std::size_t job = 0; job < problem.jobs.size(); ++job) {
    const JobMemory* known = recall(memory, problem.jobs[job]);
    const auto partner = known ? index_of.find(known->partner) : index_of.end();
    if (partner != index_of.end() &&
        has_paid_off(problem, problem.jobs[job], problem.jobs[partner->second])) {
      partners[job] = partner->second;
    }
  }
  return partners;
}

void draw_partners(const Problem& problem, const DrawTwo& draw_two,
                   std::vector<std::size_t>& partners) {
  std::vector<std::size_t> single;
  for (std::size_t job = 0; job < partners.size(); ++job) {
    if (partners[job] == job) {
      single.push_back(job);
    }
  }
  for (std::size_t left = single.size(); left > 0 && single.size() > 1; --left) {
    const auto [first, second] = draw_two(single.size());
    const std::size_t one = single[first];
    const std::size_t other = single[second];
    if (problem.jobs[one].scale == problem.jobs[other].scale) {
      partners[one] = other;
      partners[other] = one;
      single.erase(single.begin() + static_cast<std::ptrdiff_t>(std::max(first, second)));
      single.erase(single.begin() + static_cast<std::ptrdiff_t>(std::min(first, second)));
    }
  }
}

Allocation pair_at_random(const Problem& problem, Memory& memory, const DrawTwo& draw_two,
                          double turn) {
  double wanted = 0;
  for (const Job& job : problem.jobs) {
    wanted += job.scale;
  }
  std::vector<std::size_t> partners = lasting_partners(problem, memory);
  const bool is_crowded = wanted > total_gpus(whole(problem));
  if (is_crowded) {
    draw_partners(problem, draw_two, partners);
  }
  std::vector<JobMemory> pairs;
  for (std::size_t job = 0; job < partners.size(); ++job) {
    pairs.push_back({.id = problem.jobs[job].id, .partner = problem.jobs[partners[job]].id});
  }
  remember(memory, std::move(pairs));
  return is_crowded ? share_equally(problem, partners, turn) : isolated(problem);
}

}  // namespace

Allocation fifo(const Policy& policy, const Problem& problem, Memory& memory) {
  Queue queue(problem);
  if (policy.form == Form::plain) {
    queue.place_blindly(draws_for(policy, memory), memory);
  } else if (const std::size_t first_waiting = queue.place_on_fastest(); policy.packs()) {
    queue.find_partners(first_waiting);
  }
  return queue.take();
}

Allocation isolated(const Problem& problem) {
  return share_equally(problem, no_partners(problem), 0);
}

Allocation gandiva(const Policy& policy, const Problem& problem, Memory& memory) {
  Random draws = draws_for(policy, memory);
  const auto draw_two = [&draws](std::size_t bound) {
    const std::size_t first = draws.below(bound);
    return std::pair(first, (first + 1 + draws.below(bound - 1)) % bound);
  };
  return pair_at_random(problem, memory, draw_two, 0.5);
}

Allocation gandiva_without_turns(const Problem& problem, Memory& memory, const DrawTwo& draw_two) {
  return pair_at_random(problem, memory, draw_two, 0);
}

}  // namespace sweepq::policy

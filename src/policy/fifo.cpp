#include <algorithm>
#include <utility>

#include "policy/families.h"
#include "policy/procedures.h"

namespace sweepq::policy {
namespace {

/// FIFO pairs two jobs only if together they do this many times the work of one.
constexpr double least_packing_gain = 1.5;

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

}  // namespace sweepq::policy

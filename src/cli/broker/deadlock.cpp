#include "cli/broker/deadlock.h"

#include <map>
#include <set>
#include <vector>

namespace sweepq::broker {

bool would_wait_for_ever(std::span<const Stake> stakes, std::int64_t task) {
  std::set<std::int64_t> stuck;
  for (const Stake& stake : stakes) {
    if (!stake.is_held) {
      stuck.insert(stake.task);
    }
  }
  std::map<std::int64_t, std::vector<const Stake*>> holdings;
  std::map<std::string_view, std::int64_t> held;
  for (const Stake& stake : stakes) {
    if (stake.is_held && stuck.contains(stake.task)) {
      holdings[stake.task].push_back(&stake);
      held[stake.pool] += stake.amount;
    }
  }
  // Whoever could be served is taken to run to its end, which may make room for others.
  for (std::size_t before = 0; stuck.contains(task) && stuck.size() != before;) {
    before = stuck.size();
    std::set<std::string_view> blocked;
    for (const Stake& stake : stakes) {
      if (stake.is_held || !stuck.contains(stake.task) || blocked.contains(stake.pool)) {
        continue;
      }
      if (held[stake.pool] + stake.amount > stake.pool_size) {
        blocked.insert(stake.pool);
        continue;
      }
      stuck.erase(stake.task);
      for (const Stake* holding : holdings[stake.task]) {
        held[holding->pool] -= holding->amount;
      }
    }
  }
  return stuck.contains(task);
}

}  // namespace sweepq::broker

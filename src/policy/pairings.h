#pragma once

// The pairings that a market allows. The job-type formulation has `Pairing::own_kind` in place of
// those within a kind.

#include <algorithm>
#include <vector>

#include "policy/market.h"

namespace sweepq::policy {

/// Two kinds that can share a type. All classes of a kind have the same rates.
struct KindsOnType {
  const std::vector<std::size_t>& firsts;
  const std::vector<std::size_t>& seconds;
  std::size_t type = 0;
  double first_rate = 0;
  double second_rate = 0;

  bool is_one_kind() const { return &firsts == &seconds; }
};

template <class Visit>
void for_each_kind_pair(const Market& market, Visit visit) {
  for (const Market::KindPair& kinds : market.kind_pairs()) {
    const std::vector<std::size_t>& firsts = market.classes_of_kind(kinds.first);
    const std::vector<std::size_t>& seconds = market.classes_of_kind(kinds.second);
    for (std::size_t type = 0; type < market.types(); ++type) {
      if (kinds.first_rates[type] > 0 && market.capacity(type) > 0) {
        visit(KindsOnType{firsts, seconds, type,
                          kinds.first_rates[type] / market.classes()[firsts[0]].unit,
                          kinds.second_rates[type] / market.classes()[seconds[0]].unit});
      }
    }
  }
}

/// Calls `visit(pairing, kinds)` for every pairing of two classes.
template <class Visit>
void for_each_pairing(const Market& market, Visit visit) {
  for_each_kind_pair(market, [&](const KindsOnType& kinds) {
    if (kinds.is_one_kind() && market.policy().by_job_type) {
      return;
    }
    for (const std::size_t first : kinds.firsts) {
      for (const std::size_t second : kinds.seconds) {
        const bool pairs_with_itself = first == second && market.classes()[first].members > 1;
        if (!kinds.is_one_kind() || first < second || pairs_with_itself) {
          visit(Pairing{first, second, kinds.type}, kinds);
        }
      }
    }
  });
}

/// As `for_each_pairing`, but for two kinds it takes only the cheapest class of one with the
/// cheapest of the other, the second with the second, and so on. `cost(class, type, rate)` is what
/// a class adds to a pairing's cost, so the cheapest pairing is among these.
template <class Cost, class Visit>
void for_each_likely_pairing(const Market& market, Cost cost, Visit visit) {
  using Ranking = std::vector<std::pair<double, std::size_t>>;
  const auto rank = [&](const auto& classes, std::size_t type, double rate, Ranking& ranking) {
    ranking.clear();
    for (const std::size_t index : classes) {
      ranking.emplace_back(cost(index, type, rate), index);
    }
    std::ranges::sort(ranking);
  };
  Ranking firsts;
  Ranking seconds;
  for_each_kind_pair(market, [&](const KindsOnType& kinds) {
    rank(kinds.firsts, kinds.type, kinds.first_rate, firsts);
    if (!kinds.is_one_kind()) {
      rank(kinds.seconds, kinds.type, kinds.second_rate, seconds);
      for (std::size_t place = 0; place < std::min(firsts.size(), seconds.size()); ++place) {
        visit(Pairing{firsts[place].second, seconds[place].second, kinds.type}, kinds);
      }
      return;
    }
    for (std::size_t place = 0; place < firsts.size() && !market.policy().by_job_type; ++place) {
      const std::size_t one = firsts[place].second;
      if (market.classes()[one].members > 1) {
        visit(Pairing{one, one, kinds.type}, kinds);
      } else if (place + 1 < firsts.size()) {
        const std::size_t next = firsts[place + 1].second;
        visit(Pairing{std::min(one, next), std::max(one, next), kinds.type}, kinds);
      }
    }
  });
}

}  // namespace sweepq::policy

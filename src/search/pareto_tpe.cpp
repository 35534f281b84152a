// `tpe` goes by the order of the results alone, so this only has to put them in one. The front
// comes first, then the front of the rest, and so on, as in NSGA-II (Deb et al., 2002). Those that
// are infeasible come last.

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <utility>
#include <vector>

#include "base/pareto.h"
#include "search/model.h"
#include "spec/criteria.h"

namespace sweepq {
namespace {

using ResultList = std::vector<const Result*>;

/// Sorts them by how far they are from feasible. Each condition that one breaks counts by its rank
/// among those that break it, so that units play no part.
void sort_infeasible(ResultList& results) {
  std::vector<std::pair<std::ptrdiff_t, const Result*>> scored;
  for (const Result* result : results) {
    scored.emplace_back(0, result);
  }
  for (std::size_t i = 0; !results.empty() && i < results.front()->excesses.size(); ++i) {
    std::vector<double> excesses;
    for (const Result* result : results) {
      excesses.push_back(result->excesses[i]);
    }
    std::erase_if(excesses, [](double excess) { return excess <= 0; });
    std::ranges::sort(excesses);
    for (auto& [score, result] : scored) {
      score += std::ranges::upper_bound(excesses, result->excesses[i]) - excesses.begin();
    }
  }
  std::ranges::sort(scored);
  std::ranges::transform(scored, results.begin(), [](const auto& one) { return one.second; });
}

/// Sorts a front so that the points with most room around them come first.
void sort_by_crowding(std::vector<std::size_t>& front,
                      std::span<const std::vector<double>> losses) {
  std::vector<double> room(losses.size());
  for (std::size_t i = 0; i < losses.front().size(); ++i) {
    const auto loss_of = [&](std::size_t index) { return losses[index][i]; };
    std::ranges::stable_sort(front, {}, loss_of);
    const double range = loss_of(front.back()) - loss_of(front.front());
    for (std::size_t place = 0; place < front.size() && std::isnormal(range); ++place) {
      const bool is_end = place == 0 || place + 1 == front.size();
      room[front[place]] +=
          is_end ? 1 : (loss_of(front[place + 1]) - loss_of(front[place - 1])) / range;
    }
  }
  std::ranges::stable_sort(front, std::greater(), [&](std::size_t index) { return room[index]; });
}

/// Only the first few need an order, since `tpe` takes all later ones to be equally bad.
void sort_feasible(ResultList& results) {
  constexpr std::ptrdiff_t enough = 100;
  for (auto rest = results.begin(); rest != results.end() && rest - results.begin() < enough;) {
    ResultList left(rest, results.end());
    std::vector<std::vector<double>> losses;
    std::ranges::transform(left, std::back_inserter(losses), &Result::losses);
    std::vector<std::size_t> front = pareto_front(losses);
    sort_by_crowding(front, losses);
    for (const std::size_t index : front) {
      *rest++ = std::exchange(left[index], nullptr);
    }
    std::ranges::remove_copy(left, rest, nullptr);
  }
}

Evidence in_order(const Evidence& evidence) {
  ResultList feasible;
  ResultList infeasible;
  for (const Result& result : evidence.done) {
    (is_feasible(result.excesses) ? feasible : infeasible).push_back(&result);
  }
  sort_feasible(feasible);
  sort_infeasible(infeasible);
  Evidence ranked{.failed = evidence.failed, .pending = evidence.pending};
  for (const ResultList* results : {&feasible, &infeasible}) {
    for (const Result* result : *results) {
      ranked.done.push_back(*result);
    }
  }
  return ranked;
}

class ParetoTpe : public Model {
 public:
  ParetoTpe(const Axes& axes, const Evidence& evidence)
      : ranked_(in_order(evidence)), tpe_(fit_tpe(axes, ranked_)) {}

  std::optional<Coordinates> propose(const IsOpen& is_open, Random& random) override {
    return tpe_->propose(is_open, random);
  }

 private:
  Evidence ranked_;
  std::unique_ptr<Model> tpe_;
};

}  // namespace

std::unique_ptr<Model> fit_pareto_tpe(const Axes& axes, const Evidence& evidence) {
  return std::make_unique<ParetoTpe>(axes, evidence);
}

}  // namespace sweepq

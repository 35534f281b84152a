#include "sim/rental_bill.h"

#include <algorithm>
#include <chrono>

namespace sweepq::sim {
namespace {

using Hours = std::chrono::duration<double, std::ratio<3600>>;

}  // namespace

void RentalBill::add_use(const std::string& host, const std::string& experiment, TimePoint from,
                         TimePoint to) {
  const TimePoint booted = std::max(from - rental_->boot, now_);
  Use& use = uses_.try_emplace(host, Use{booted, to}).first->second;
  use = {std::min(use.from, booted), std::max(use.to, to)};
  by_experiment_[experiment] += to - from;
  of_all_ += to - from;
}

std::optional<TimePoint> RentalBill::end_of_money(int hosts) const {
  if (!rental_->dollars_left || rental_->dollars_per_hour * hosts <= 0) {
    return std::nullopt;
  }
  constexpr Hours a_century{876'000};
  const Hours time{*rental_->dollars_left / (rental_->dollars_per_hour * hosts)};
  return now_ + std::chrono::floor<Duration>(std::min(time, a_century));
}

double RentalBill::dollars_for(const std::string& experiment) const {
  const auto own = by_experiment_.find(experiment);
  if (own == by_experiment_.end() || of_all_ == 0ms) {
    return 0;
  }
  Hours rented{};
  for (const auto& [host, use] : uses_) {
    rented += use.to - use.from + rental_->idle;
  }
  const double dollars = rented.count() * rental_->dollars_per_hour;
  return std::min(dollars, rental_->dollars_left.value_or(dollars)) * to_seconds(own->second) /
         to_seconds(of_all_);
}

}  // namespace sweepq::sim

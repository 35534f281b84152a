#pragma once

#include <algorithm>

#include "base/clock.h"

namespace sweepq {

/// Says when to look at the queue: soon after something has happened, ever more seldom while
/// nothing does, and never so often that our calls pass thirty in any minute.
class Pace {
 public:
  /// Something has happened, or is about to.
  void stir() { interval_ = shortest; }

  /// A look has found nothing new, or has failed.
  void slacken(Duration longest) { interval_ = std::min(interval_ * 3 / 2, longest); }

  /// A call other than a look never waits, but makes the next looks wait.
  void count_call(Duration now) {
    paid_until_ = std::min(std::max(paid_until_, now) + cost, now + (2 * burst * cost));
  }

  /// Somebody waits to see the jobs gone, so the next looks may draw on a reserve.
  void count_cancellation(Duration now) {
    count_call(now);
    urgent_looks_ = reserve;
  }

  void count_look(Duration now) {
    count_call(now);
    urgent_looks_ = std::max(urgent_looks_ - 1, 0);
    last_look_ = now;
  }

  /// Times are from any fixed start.
  Duration next_look() const {
    const int credit = burst - 1 + (urgent_looks_ > 0 ? reserve : 0);
    return std::max(last_look_ + interval_, paid_until_ - (credit * cost));
  }

 private:
  static constexpr Duration shortest = 400ms;
  static constexpr Duration cost = 3500ms;
  static constexpr int burst = 8;
  static constexpr int reserve = 3;

  Duration interval_ = shortest;
  Duration last_look_ = -shortest;
  Duration paid_until_{};
  int urgent_looks_ = 0;
};

}  // namespace sweepq

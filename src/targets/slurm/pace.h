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

  void count_look(Duration now) {
    count_call(now);
    last_look_ = now;
  }

  /// Times are from any fixed start.
  Duration next_look() const {
    return std::max(last_look_ + interval_, paid_until_ - ((burst - 1) * cost));
  }

 private:
  static constexpr Duration shortest = 400ms;
  static constexpr Duration cost = 3s;
  static constexpr int burst = 9;

  Duration interval_ = shortest;
  Duration last_look_ = -shortest;
  Duration paid_until_{};
};

}  // namespace sweepq

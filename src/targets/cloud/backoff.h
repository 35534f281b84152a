#pragma once

#include <algorithm>
#include <optional>

#include "base/clock.h"
#include "targets/cloud/provider.h"

namespace sweepq::cloud {

/// The pause after a kind of call has failed. It doubles each time.
class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_(first), longest_(longest) {}

  /// Calls that were made together count as one.
  void fail(const Failure& failure, TimePoint now) {
    failure_ = failure;
    if (allows(now)) {
      until_ = now + std::min<Duration>(first_ * (1 << std::min(count_, 16)), longest_);
      ++count_;
    }
  }

  void reset() { *this = {first_, longest_}; }

  bool allows(TimePoint now) const { return now >= until_; }
  int count() const { return count_; }
  const std::optional<Failure>& failure() const { return failure_; }

 private:
  Duration first_;
  Duration longest_;
  int count_ = 0;
  TimePoint until_;
  std::optional<Failure> failure_;
};

}  // namespace sweepq::cloud

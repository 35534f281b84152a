#pragma once

#include <functional>
#include <thread>

#include "base/clock.h"

namespace sweepq {

/// Blocks until the condition holds, or `patience` is over. For waits that are mostly very short.
inline bool holds_within(Duration patience, const std::function<bool()>& condition) {
  for (const Stopwatch waited; !condition(); std::this_thread::sleep_for(1ms)) {
    if (waited.elapsed() > patience) {
      return false;
    }
  }
  return true;
}

}  // namespace sweepq

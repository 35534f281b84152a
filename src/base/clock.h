#pragma once

#include <chrono>

namespace sweepq {

using namespace std::chrono_literals;

using Duration = std::chrono::milliseconds;

/// Calendar time. It survives restarts, but it can jump, so use `Stopwatch` for time limits.
using TimePoint = std::chrono::sys_time<Duration>;

inline TimePoint wall_time() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

inline double to_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

class Stopwatch {
 public:
  Duration elapsed() const { return std::chrono::floor<Duration>(Clock::now() - start_); }
  void restart() { start_ = Clock::now(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace sweepq

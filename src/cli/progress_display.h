#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/workspace.h"
#include "controller/api.h"

namespace sweepq {

/// Shows a run on stderr. On a terminal that is a block that redraws itself, with failures printed
/// above it. Elsewhere it is a plain line for each thing that happens.
class ProgressDisplay {
 public:
  ProgressDisplay(std::string title, Workspace workspace);
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() { clear(); }

  void show(const ProgressReply& progress);

  /// Takes the block away, so that something else can be printed.
  void clear();

  /// How soon it wants to be shown again if nothing happens.
  Duration refresh_period() const { return is_live_ ? 1s : 30s; }

 private:
  void tell(const News& news, const Counts& counts);
  void tell_failure(const News& news, const std::string& prefix);
  void tell_obstacles(const ProgressReply& progress);
  std::string time_left(const ProgressReply& progress) const;
  std::string summary_line(const ProgressReply& progress, std::size_t width) const;
  void draw(const ProgressReply& progress);

  std::string title_;
  Workspace workspace_;
  bool is_live_;
  std::size_t lines_drawn_ = 0;
  std::string last_trouble_;
  std::string last_obstacle_;
  int failures_told_ = 0;
  Duration time_of_successes_{};
  int successes_seen_ = 0;
};

}  // namespace sweepq

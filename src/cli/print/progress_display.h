#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/workspace.h"
#include "client/api.h"

namespace sweepq {

/// Shows a run on stderr. On a terminal that is a block that redraws itself, with failures printed
/// above it. Elsewhere it is a plain line for each thing that happens.
class ProgressDisplay {
 public:
  /// At least `already_done` of the trials ended before the first news.
  ProgressDisplay(std::vector<std::string> experiments, std::int64_t already_done,
                  Workspace workspace);
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() { clear(); }

  void show(const ProgressReply& progress);

  /// Takes the block away, so that something else can be printed.
  void clear();

  void warn_above(std::string_view warning);

  /// How soon it wants to be shown again if nothing happens.
  Duration refresh_period() const { return is_live_ ? 1s : 30s; }

 private:
  bool is_followed(const LiveView& live) const;
  void tell(const News& news, std::int64_t total);
  void tell_failure(const News& news, const std::string& prefix);
  void tell_of_restart(const News& news);
  void tell_obstacles(const ProgressReply& progress);
  std::string summary_line(const ProgressReply& progress, std::size_t width) const;
  void draw(const ProgressReply& progress);

  std::vector<std::string> experiments_;
  /// How many trials had ended as of the last news that was told.
  std::int64_t ended_;
  /// They count as ended from their first pause on.
  std::set<TrialId> paused_;
  Workspace workspace_;
  bool is_live_;
  std::size_t lines_drawn_ = 0;
  std::string last_trouble_;
  std::string last_obstacle_;
  int failures_told_ = 0;
  bool has_told_of_restart_ = false;
};

}  // namespace sweepq

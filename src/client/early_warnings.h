#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "client/client.h"
#include "results/ranking.h"

namespace sweepq {

/// Looks at the first trials that end while a command follows them, to say early if a metric is
/// misnamed or a parameter has no effect. The table at the end looks at all.
class EarlyWarnings {
 public:
  EarlyWarnings(Client& client, Workspace workspace)
      : client_(client), workspace_(std::move(workspace)) {}

  /// Returns the warnings that are new. A step gets none of them twice.
  std::vector<std::string> hear(std::span<const News> news);

 private:
  struct Heard {
    ResultSet set;
    std::size_t next_look = 3;
    bool is_closed = false;
  };

  Client& client_;
  Workspace workspace_;
  /// By experiment and step.
  std::map<std::pair<std::string, std::string>, Heard> steps_;
};

}  // namespace sweepq

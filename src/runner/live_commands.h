#pragma once

#include <map>
#include <optional>
#include <string>

#include "runner/folder.h"

namespace sweepq {

/// Finds jobs on this machine by their processes' variables. A folder with no claim is most often
/// of an attempt that never started, but it may have been deleted under a live one.
class LiveCommands {
 public:
  /// The token that marks the attempt's processes, if it has any. All answers come from one look
  /// at /proc, which the first call takes.
  std::optional<std::string> token_of(const AttemptFolder& folder);

  /// Kills all of the attempt's processes. Returns whether it had any.
  bool kill(const AttemptFolder& folder);

 private:
  /// By $SWEEPQ_METRICS, which names the attempt's folder.
  std::optional<std::map<std::string, std::string>> tokens_;
};

}  // namespace sweepq

#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <span>
#include <vector>

#include "base/metrics.h"

namespace sweepq {

/// A temporary file for the values that series no longer hold. Which series a name means is known
/// only at the end of a log, so one who wants every report cannot take them as they come.
class ReportArchive {
 public:
  struct Block {
    long offset = 0;
    std::size_t count = 0;
  };

  Block store(std::span<const SeriesPoint> reports);
  std::vector<double> load(const Block& block) const;

 private:
  struct Closer {
    void operator()(std::FILE* file) const;
  };

  /// It is made with the first block, since most series are short.
  std::unique_ptr<std::FILE, Closer> file_;
};

}  // namespace sweepq

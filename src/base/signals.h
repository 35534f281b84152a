#pragma once

#include <initializer_list>
#include <optional>

#include "base/clock.h"
#include "base/files.h"

namespace sweepq {

/// Turns signals into something to read, so that no code runs in a handler. They stay blocked for
/// the rest of the process's life. Create it before any thread.
class SignalQueue {
 public:
  SignalQueue(std::initializer_list<int> signals);

  /// Readable while a signal waits.
  const Fd& descriptor() const { return descriptor_; }

  /// The next signal, if one comes within `patience`.
  std::optional<int> take(Duration patience = 0ms) const;

 private:
  Fd descriptor_;
};

/// Waits until `first` or `second`, which may be empty, is readable, or for `patience`. Returns
/// whether `first` is.
bool wait_readable(const Fd& first, const Fd& second, std::optional<Duration> patience);

}  // namespace sweepq

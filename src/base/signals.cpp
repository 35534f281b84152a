#include "base/signals.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/error.h"

namespace sweepq {

SignalQueue::SignalQueue(std::initializer_list<int> signals) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : signals) {
    ::sigaddset(&set, signal);
  }
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  descriptor_ = Fd(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!descriptor_) {
    throw SystemError("listen for signals");
  }
}

std::optional<int> SignalQueue::take(Duration patience) const {
  if (patience > 0ms && !wait_readable(descriptor_, {}, patience)) {
    return std::nullopt;
  }
  signalfd_siginfo info{};
  if (::read(descriptor_.get(), &info, sizeof info) <= 0) {
    return std::nullopt;
  }
  return static_cast<int>(info.ssi_signo);
}

bool wait_readable(const Fd& first, const Fd& second, std::optional<Duration> patience) {
  const Duration bounded = patience ? std::clamp<Duration>(*patience, 0ms, 24h) : -1ms;
  std::array watched{pollfd{first.get(), POLLIN, 0}, pollfd{second.get(), POLLIN, 0}};
  TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), static_cast<int>(bounded.count())));
  return watched[0].revents != 0;
}

}  // namespace sweepq

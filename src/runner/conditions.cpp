#include "runner/conditions.h"

#include <algorithm>
#include <array>
#include <span>

#include <re2/re2.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "runner/folder.h"
#include "runner/log_reader.h"
#include "runner/metric_text.h"

namespace sweepq {
namespace {

bool log_matches(const Path& log, const std::string& pattern) {
  const auto compiled = compile_line_pattern(pattern);
  bool found = false;
  LogReader(log).read(/*is_complete=*/true, [&](std::string_view lines) {
    found = found || RE2::PartialMatch({lines.data(), lines.size()}, *compiled);
  });
  return found;
}

Finished run_line(const std::string& line, ChildCommand command) {
  command.argv = {"bash", "-c", line};
  return run_command(command, 1min);
}

bool tail_shows(const Path& log, std::size_t bytes, std::span<const char* const> signs) {
  const std::string tail = read_tail(log, bytes);
  return std::ranges::any_of(
      signs, [&](const char* sign) { return tail.find(sign) != std::string::npos; });
}

}  // namespace

bool condition_holds(const Condition& condition, const AttemptRequest& request) {
  try {
    return condition_holds(condition, command_of(request),
                           AttemptFolder(attempt_dir_of(request)).log());
  } catch (const Error&) {
    return false;
  }
}

bool condition_holds(const Condition& condition, const ChildCommand& setting, const Path& log) {
  try {
    switch (condition.kind) {
      case Condition::Kind::log:
        return log_matches(log, condition.text);
      case Condition::Kind::file:
        return path_exists(setting.workdir / condition.text);
      case Condition::Kind::command:
        return run_line(condition.text, setting).succeeded();
      case Condition::Kind::prints_one:
        return parse_integer(trim(run_line(condition.text, setting).output)) == 1;
    }
  } catch (const Error&) {
    return false;
  }
  return false;
}

bool shows_gpu_out_of_memory(const Path& log) {
  constexpr std::array signs{"CUDA out of memory",
                             "CUDA error: out of memory",
                             "CUDA_ERROR_OUT_OF_MEMORY",
                             "cudaErrorMemoryAllocation",
                             "cuda.OutOfMemoryError",
                             "CUBLAS_STATUS_ALLOC_FAILED",
                             "CUDNN_STATUS_ALLOC_FAILED",
                             "OOM when allocating tensor",
                             "ran out of memory trying to allocate",
                             "Dst tensor is not initialized",
                             "Out of memory while trying to allocate",
                             "RESOURCE_EXHAUSTED: Out of memory"};
  return tail_shows(log, 65536, signs);
}

bool shows_lack_of_processes(const Path& log) {
  constexpr std::array signs{
      ": Cannot fork",                           // dash
      "fork: Resource temporarily unavailable",  // bash, make, xargs
      "fork: Cannot allocate memory",
      "BlockingIOError: [Errno 11] Resource temporarily unavailable",  // Python's fork
      "can't start new thread",                                        // Python
      "pthread_create failed",                                         // OpenBLAS, Go
      "Thread creation failed",                                        // libgomp
      "Cannot create thread",                                          // LLVM's and Intel's OpenMP
      "what():  Resource temporarily unavailable"};                    // std::thread
  return tail_shows(log, 8192, signs);
}

bool shows_lightning_was_terminated(const Path& log, std::int64_t offset) {
  constexpr std::int64_t tail_bytes = 1 << 20;
  const std::string tail = read_tail(log, static_cast<std::size_t>(std::clamp<std::int64_t>(
                                              size_of_file(log) - offset, 0, tail_bytes)));
  const std::size_t signal = tail.rfind("Received SIGTERM: 15");
  // A process that it has forked has its handler too, and training goes on without that one.
  return signal != std::string::npos &&
         tail.find("`Trainer.fit` stopped: ", signal) == std::string::npos;
}

}  // namespace sweepq

#include "targets/ssh/output_feed.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

namespace sweepq::remote {
namespace {

Path output_file(const AttemptFolder& folder, bool is_metrics) {
  return is_metrics ? folder.metrics_file() : folder.log();
}

}  // namespace

std::optional<Output> next_output(const AttemptFolder& folder, Received& received) {
  for (const bool is_metrics : {true, false}) {
    std::int64_t& offset = is_metrics ? received.metrics_bytes : received.log_bytes;
    const Path path = output_file(folder, is_metrics);
    const std::int64_t size = size_of_file(path);
    if (size == offset) {
      continue;
    }
    offset = size < offset ? 0 : offset;  // The job has begun the file again.
    const Fd file = open_if_exists(path);
    ::lseek(file.get(), offset, SEEK_SET);
    const std::string bytes = file ? read_some(file, SIZE_MAX) : "";
    const Output output{received.attempt, is_metrics, offset, bytes_to_hex(bytes)};
    offset += std::ssize(bytes);
    return output;
  }
  return std::nullopt;
}

void write_output(const AttemptFolder& copy, const Output& output) {
  const Path path = output_file(copy, output.is_metrics);
  const Fd file = open_file(path, O_WRONLY | O_CREAT | O_APPEND);
  if (size_of_file(path) != output.offset && ::ftruncate(file.get(), output.offset) != 0) {
    throw SystemError("write " + path.string());
  }
  write_all(file, hex_to_bytes(output.bytes), path);
}

Received received_in(const AttemptFolder& copy, AttemptId attempt) {
  return {attempt, size_of_file(copy.log()), size_of_file(copy.metrics_file())};
}

}  // namespace sweepq::remote

#include "targets/cloud/calling.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"

namespace sweepq::cloud {

SecretFile::SecretFile(std::string_view text) : memory_(::memfd_create("request", MFD_CLOEXEC)) {
  if (!memory_) {
    throw SystemError("make a file in memory");
  }
  write_all(memory_, text, "a file in memory");
}

std::string SecretFile::path() const {
  return fmt::format("/proc/{}/fd/{}", ::getpid(), memory_.get());
}

Finished run_program(const ChildCommand& command, Duration time_limit) {
  const std::string& program = command.argv.front();
  if (!find_program(command)) {
    throw CloudError(Fault::rejected, program + " is not on PATH", "install it");
  }
  Finished finished = run_command(command, time_limit);
  if (!finished.exit_code) {
    throw CloudError(Fault::unknown,
                     fmt::format("{} gave no answer in {}", program, format_duration(time_limit)));
  }
  return finished;
}

std::string complaint_of(const Finished& finished) {
  std::string text(trim(finished.errors));
  std::ranges::replace(text, '\n', ' ');
  return text.empty() ? fmt::format("exit code {}", finished.exit_code.value_or(-1))
                      : shorten(printable(text), 500);
}

Fault fault_of_shortage(const std::string& message) {
  static const RE2 no_quota(R"((vCPU limit of 0|Limit: 0\.0) )");
  return RE2::PartialMatch(message, no_quota) ? Fault::rejected : Fault::busy;
}

std::string to_ascii_text(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

const Json& part_at(const Json& reply, const char* pointer) {
  static const Json nothing;
  const Json::json_pointer path(pointer);
  return reply.contains(path) ? reply.at(path) : nothing;
}

std::string text_at(const Json& reply, const char* pointer) {
  const Json& part = part_at(reply, pointer);
  return part.is_string() ? part.get<std::string>() : "";
}

std::vector<Gpu> listed_gpus(int count, const std::string& name) {
  std::vector<Gpu> gpus;
  for (int index = 0; index < count; ++index) {
    gpus.push_back({fmt::format("GPU-{}", index), std::to_string(index), name});
  }
  return gpus;
}

}  // namespace sweepq::cloud

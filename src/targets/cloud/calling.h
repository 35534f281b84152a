#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/child.h"
#include "base/files.h"
#include "base/json_fwd.h"
#include "targets/cloud/provider.h"

// What the providers share in running a cloud's programs and reading their answers.

namespace sweepq::cloud {

/// Text for a child to read as a file. It is in no process list and on no disk, so not even a crash
/// leaves it behind.
class SecretFile {
 public:
  explicit SecretFile(std::string_view text);

  std::string path() const;

 private:
  Fd memory_;
};

/// Throws if the program cannot start or runs out of time.
Finished run_program(const ChildCommand& command, Duration time_limit);

/// What a program that failed has said, on one line.
std::string complaint_of(const Finished& finished);

/// A shortage passes, unless the quota is zero, as a new account's is for GPUs.
Fault fault_of_shortage(const std::string& message);

/// Reads the same whatever the reader's locale is.
std::string to_ascii_text(const Json& json);

/// The part of a reply at a JSON pointer, such as `/State/Name`. Null if there is none.
const Json& part_at(const Json& reply, const char* pointer);
std::string text_at(const Json& reply, const char* pointer);

/// GPUs of which only the number is known.
std::vector<Gpu> listed_gpus(int count, const std::string& name);

/// Runs `call`, and gives what went wrong.
template <class Call>
std::optional<Failure> failure_of(const Call& call) {
  try {
    call();
    return std::nullopt;
  } catch (const CloudError& error) {
    return Failure{error.fault(), error.what()};
  } catch (const std::exception& error) {
    return Failure{Fault::unknown, error.what()};
  }
}

}  // namespace sweepq::cloud

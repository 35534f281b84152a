#include "spec/flags.h"

#include "base/text.h"
#include "fuzz.h"
#include "trials.h"

namespace sweepq {

// The first line is the command, and each of the others is a `-p`.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return allow_refusal([data, size] {
    const std::string text = bytes_of(data, size);
    SpecFlags flags{.trials = "2"};
    for (const std::string_view line : split(trim(text), '\n')) {
      (flags.command.empty() ? flags.command : flags.params).emplace_back(line);
    }
    Definition definition{.implies_args = true};
    apply_flags(definition.document, flags);
    check_trials(definition);
  });
}

}  // namespace sweepq

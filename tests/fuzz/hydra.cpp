#include "fuzz.h"
#include "import/hydra/overrides.h"

namespace sweepq {

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return check_text(data, size, [](const std::string& text) {
    if (const auto override = hydra::parse_override(text, {"input"})) {
      hydra::to_parameter(*override, [] { return std::vector<std::string>{"adam", "sgd"}; });
    }
  });
}

}  // namespace sweepq

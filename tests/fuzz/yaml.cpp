#include "spec/yaml.h"

#include "fuzz.h"
#include "trials.h"

namespace sweepq {

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return check_text(data, size, [](const std::string& text) {
    check_trials({.document = parse_yaml(text, "input"),
                  .attachments = {{"r.csv", "model,lr\nvit,0.1\nmlp,\n"}},
                  .file = "input"});
  });
}

}  // namespace sweepq

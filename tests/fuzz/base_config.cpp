#include "fuzz.h"
#include "spec/base_config/outline.h"

namespace sweepq {

// Each value in turn is replaced, and the copy is read again.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const auto outline_of : {outline_yaml, outline_json, outline_toml}) {
    check_text(data, size, [outline_of](const std::string& text) {
      const ConfigOutline outline = outline_of(text, "input");
      for (const auto& [name, key] : outline.keys) {
        invariant(key.begin <= key.end && key.end <= outline.text.size(), "a value is in the text");
        outline_of(with_edits(outline.text, {{key.begin, key.end, key.lead + "1"}}), "copy");
      }
    });
  }
  return 0;
}

}  // namespace sweepq

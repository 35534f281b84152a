#include "fuzz.h"

namespace sweepq {

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return check_text(data, size, [](const std::string& text) {
    invariant(is_valid_utf8(text), "decoded text is UTF-8");
    invariant(text.find_first_of(std::string{'\r', '\0'}) == std::string::npos,
              "decoded text has no CR or NUL");
    invariant(display_width(shorten(printable(text), 20)) <= 20, "shortened text fits");
  });
}

}  // namespace sweepq

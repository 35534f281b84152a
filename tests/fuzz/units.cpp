#include "base/units.h"

#include "fuzz.h"
#include "spec/decimal.h"

namespace sweepq {

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text = bytes_of(data, size);
  if (const auto duration = parse_duration(text)) {
    invariant(*duration >= 0s && parse_duration(format_duration(*duration)) >= 0s,
              "a printed duration can be read");
  }
  if (const auto bytes = parse_size(text)) {
    invariant(*bytes >= 0 && !format_size(*bytes).empty(), "a size is not negative");
  }
  if (const auto decimal = parse_decimal(text)) {
    invariant(to_double(*decimal) == parse_number(text), "a decimal is the number that it spells");
  }
  return 0;
}

}  // namespace sweepq

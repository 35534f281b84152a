#include "base/hash.h"

#include <sys/random.h>

#include <fmt/format.h>
#include <xxhash.h>

#include "base/error.h"

namespace sweepq {

std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::string to_hex(std::uint64_t number) {
  return fmt::format("{:016x}", number);
}

std::string unique_token() {
  std::uint64_t number = 0;
  if (::getrandom(&number, sizeof number, 0) < 0) {
    throw SystemError("get random bytes");
  }
  return to_hex(number);
}

}  // namespace sweepq

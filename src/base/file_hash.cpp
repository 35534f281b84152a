#include "base/file_hash.h"

#include "base/error.h"
#include "base/hash.h"

namespace sweepq {

std::string hash_of_file(const Path& file) {
  // The start will do for a huge program: any new build differs there, or in its size.
  constexpr std::size_t most_read = std::size_t{64} << 20U;
  std::error_code unreadable;
  try {
    return fs::is_regular_file(file, unreadable)
               ? to_hex(hash_bytes(read_file(file, most_read),
                                   static_cast<std::uint64_t>(size_of_file(file))))
               : "";
  } catch (const SystemError&) {
    return {};
  }
}

}  // namespace sweepq

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "base/decode.h"
#include "base/error.h"
#include "base/utf8.h"

namespace sweepq {

inline std::string bytes_of(const std::uint8_t* data, std::size_t size) {
  return {data, data + size};
}

/// Any input may be refused, but only with an Error, and its message must be fit to print.
template <class Check>
int allow_refusal(const Check& check) {
  try {
    check();
  } catch (const Error& error) {
    invariant(is_valid_utf8(error.what()), "a message is UTF-8");
  }
  return 0;
}

/// For parsers that get their text from a file.
template <class Check>
int check_text(const std::uint8_t* data, std::size_t size, const Check& check) {
  return allow_refusal([&] { check(decode_text(bytes_of(data, size), "input")); });
}

}  // namespace sweepq

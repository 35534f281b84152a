#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sweepq {

/// XXH3. Results are stored in workspaces, so they must never change.
std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed = 0);

/// Hashes a sequence of fields. ("ab", "c") and ("a", "bc") differ.
class Hasher {
 public:
  Hasher& add(std::string_view field) {
    state_ = hash_bytes(field, state_);
    return *this;
  }
  std::uint64_t digest() const { return state_; }

 private:
  std::uint64_t state_ = 0;
};

/// Sixteen digits.
std::string to_hex(std::uint64_t number);

/// Sixteen digits that no other call, here or on another host, will return.
std::string unique_token();

}  // namespace sweepq

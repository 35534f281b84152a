#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

// Just enough of Protocol Buffers' wire format to pick numbers out of loggers' records.

namespace sweepq {

struct ProtoField {
  std::uint64_t number = 0;
  /// The value of a varint.
  std::uint64_t integer = 0;
  /// Any other: a string, a message, a packed list, or the four or eight bytes of a number.
  std::string_view bytes;
};

/// In their order, up to the first that is malformed.
std::vector<ProtoField> proto_fields(std::string_view message);

/// The last field of that number, or else an empty one, which is what Protocol Buffers leave out.
ProtoField proto_field(std::string_view message, std::uint64_t number);

/// Of at most eight bytes.
std::uint64_t little_endian(std::string_view bytes);

/// Nothing unless there are eight bytes.
std::optional<double> double_in(std::string_view bytes);

}  // namespace sweepq

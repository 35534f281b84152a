#include "runner/loggers/protobuf.h"

#include <bit>

namespace sweepq {
namespace {

std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const std::uint64_t byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= (byte & 0x7FU) << shift;
    if (byte < 0x80U) {
      return value;
    }
  }
  return std::nullopt;
}

std::optional<ProtoField> take_proto_field(std::string_view& bytes) {
  enum class Wire : std::uint8_t { varint = 0, fixed64 = 1, with_length = 2, fixed32 = 5 };
  const std::optional<std::uint64_t> key = take_varint(bytes);
  if (!key) {
    return std::nullopt;
  }
  ProtoField field{.number = *key >> 3U};
  std::optional<std::uint64_t> length;
  switch (static_cast<Wire>(*key & 7U)) {
    case Wire::varint:
      if (const std::optional<std::uint64_t> value = take_varint(bytes)) {
        field.integer = *value;
        length = 0;
      }
      break;
    case Wire::fixed64:
      length = 8;
      break;
    case Wire::with_length:
      length = take_varint(bytes);
      break;
    case Wire::fixed32:
      length = 4;
      break;
  }
  if (!length || *length > bytes.size()) {
    return std::nullopt;
  }
  field.bytes = bytes.substr(0, *length);
  bytes.remove_prefix(*length);
  return field;
}

}  // namespace

std::vector<ProtoField> proto_fields(std::string_view message) {
  std::vector<ProtoField> fields;
  while (const std::optional<ProtoField> field = take_proto_field(message)) {
    fields.push_back(*field);
  }
  return fields;
}

ProtoField proto_field(std::string_view message, std::uint64_t number) {
  ProtoField last;
  while (const std::optional<ProtoField> field = take_proto_field(message)) {
    last = field->number == number ? *field : last;
  }
  return last;
}

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  }
  return value;
}

std::optional<double> double_in(std::string_view bytes) {
  if (bytes.size() != sizeof(double)) {
    return std::nullopt;
  }
  return std::bit_cast<double>(little_endian(bytes));
}

}  // namespace sweepq

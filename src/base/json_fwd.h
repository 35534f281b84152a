#pragma once

#include <nlohmann/json_fwd.hpp>

namespace sweepq {

/// Objects keep their keys in the order of insertion.
using Json = nlohmann::ordered_json;

}  // namespace sweepq

/// Declares the conversions that SWEEPQ_JSON_FIELDS or SWEEPQ_JSON_NAMES define.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SWEEPQ_JSON(Type)                      \
  void to_json(Json& json, const Type& value); \
  void from_json(const Json& json, Type& value)
// NOLINTEND(bugprone-macro-parentheses)

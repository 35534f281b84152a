#pragma once

#include <string>
#include <string_view>

namespace sweepq {

/// The last word such as `train` or `val`, in lower case, or nothing.
std::string split_named_in(std::string_view text);

}  // namespace sweepq

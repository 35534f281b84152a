#pragma once

#include <string_view>

// The page's code, which web/bundle.js defines during the build.

namespace sweepq::web {

std::string_view bundled_script();
std::string_view bundled_style();

}  // namespace sweepq::web

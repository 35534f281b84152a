#include "web/page.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/hash.h"
#include "web/bundle.h"

namespace sweepq::web {
namespace {

constexpr std::string_view skeleton = R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>sweepq</title>
<style nonce="{nonce}">{style}</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
<script id="saved" type="application/json">{saved}</script>
<script nonce="{nonce}">{script}</script>
</body>
</html>
)";

/// In JSON a `<` can only be inside a string, where an escape means the same and ends no element.
std::string without_markup(std::string_view json) {
  std::string safe(json);
  RE2::GlobalReplace(&safe, "<", R"(\\u003c)");
  return safe;
}

}  // namespace

Page make_page(std::string_view saved_answers) {
  const std::string nonce = unique_token() + unique_token();
  const std::string policy = fmt::format(
      "default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; connect-src {1}; "
      "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
      nonce, saved_answers.empty() ? "'self'" : "'none'");
  return {fmt::format(fmt::runtime(skeleton), fmt::arg("policy", policy), fmt::arg("nonce", nonce),
                      fmt::arg("style", bundled_style()), fmt::arg("script", bundled_script()),
                      fmt::arg("saved", without_markup(saved_answers))),
          policy};
}

bool is_our_page(std::string_view start) {
  return start.starts_with("<!doctype html>\n") &&
         start.find("<title>sweepq</title>\n<style nonce=") != std::string_view::npos;
}

}  // namespace sweepq::web

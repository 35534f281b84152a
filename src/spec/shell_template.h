#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "spec/shell_scanner.h"
#include "spec/template.h"

namespace sweepq {

/// A bash script in which each value is quoted to suit the place where it stands.
class ShellTemplate {
 public:
  /// Placeholders in comments become plain text.
  explicit ShellTemplate(const Template& text);

  /// Throws for a value that no quoting makes literal in its place.
  std::string fill(const Resolver& resolve) const;

  /// Whether `fill` may throw for some value.
  bool is_choosy() const;

  /// Whether words added at the end would be words of its last command.
  bool takes_more_words() const;

  const Template& text() const { return text_; }

 private:
  bool is_last_word(std::size_t index) const;

  Template text_;
  std::vector<ShellPlace> places_;
};

}  // namespace sweepq

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "spec/template.h"

namespace sweepq {

/// The comments and directives that open a `template` file. sbatch reads these, by rules of its
/// own, and stops at the first command. The rest is bash, and becomes the step's command.
class ScriptHeading {
 public:
  /// Removes the heading from the front of `text`. `source` names the file in errors.
  ScriptHeading(std::string_view& text, const std::string& source);

  /// Throws for a value that holds a line break.
  std::string fill(const Resolver& resolve) const;

  /// Those that are not directives have no placeholders.
  const std::vector<Template>& lines() const { return lines_; }

 private:
  std::vector<Template> lines_;
};

/// What a step with a `template` has besides its command.
struct ScriptTemplate {
  /// As the spec spells it.
  std::string file;
  ScriptHeading heading;
  /// Each placeholder below the heading by itself, so that an error can give its line.
  std::vector<Template> mentions;
};

}  // namespace sweepq

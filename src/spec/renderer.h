#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "spec/invocation.h"
#include "spec/trial_scope.h"

namespace sweepq {

/// How far a path leads down and up.
struct Reach {
  int down = 0;
  int up = 0;
};

Reach reach_of(std::string_view path);

/// Fills in one attempt's templates, each in the way that its use calls for.
class Renderer {
 public:
  Renderer(const Step& step, const Params& params, const Bindings& bindings)
      : bindings_(bindings), scope_(step, params, bindings) {}

  std::string text(const Template& text) const { return fill(text, resolver()); }
  std::string script(const ShellTemplate& lines) const { return lines.fill(resolver()); }
  Words command(const Command& command) const { return fill(command, resolver()); }
  Words words(const std::vector<Template>& items) const;

  /// Absolute, and with no `.`, `..` or final `/`.
  Path path(const Template& path, const Path& start) const;

  StagedInput staged_input(const StageTemplate& input) const;
  std::optional<Condition> condition(const std::optional<ConditionTemplate>& condition) const;
  Prelude prelude(const Environment& environment) const;

  /// Values match only themselves, unless they are raw.
  std::string pattern(const Template& text, std::string (*quote)(std::string_view)) const;
  std::string glob(const Template& text, const Path& start) const;

 private:
  Resolver resolver() const { return std::cref(scope_); }
  Packages packages(const PackageTemplates& wanted) const;
  std::string with_home(const Template& path) const;

  /// We overwrite and delete this path, so `..` or an empty value must not move it to a folder
  /// above the one that an ordinary name would give.
  void refuse_steering(const Template& path) const;

  const Bindings& bindings_;
  TrialScope scope_;
};

}  // namespace sweepq

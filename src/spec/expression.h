#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "spec/value.h"

namespace sweepq {

namespace expr {
struct Object;
struct Term;
}  // namespace expr

/// A formula in `expr::spec_dialect`, parsed once and evaluated for each trial.
///
/// A trial may lack a parameter, as when only some `cases` set it. Whatever is computed from such
/// a name is absent too, and a comparison with it does not hold.
class Expression {
 public:
  /// Gives null for a parameter that the trial lacks.
  using Lookup = std::function<const Value*(std::string_view name)>;

  Expression(std::string_view text, SourcePosition where);

  std::optional<Value> evaluate(const Lookup& lookup) const;
  bool holds(const Lookup& lookup) const;

  /// How far a condition is from holding: a number for each comparison that `and` joins, such as
  /// `a - 5` for `a < 5`. It is above 0 if that part does not hold, and NaN if a value is absent or
  /// cannot be computed. A part that is none of `< <= > >=` gives 1 or -1.
  std::vector<double> excesses(const Lookup& lookup) const;

  const std::string& text() const { return text_; }
  /// The parameters that it reads.
  const std::vector<std::string>& names() const { return names_; }
  const SourcePosition& where() const { return where_; }

 private:
  expr::Object compute(const Lookup& lookup) const;

  std::string text_;
  SourcePosition where_;
  std::vector<std::string> names_;
  std::shared_ptr<const expr::Term> root_;
};

}  // namespace sweepq

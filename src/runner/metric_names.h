#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sweepq {

/// How well a name that the user asked for fits the name of a series, from worst to best. The name
/// means the series that it fits best. If several fit equally well, its meaning is in doubt, and
/// each series' own name is the one to ask for.
///
/// Words joined by `_`, `/`, `.` or `-` are never taken apart, so `acc` does not fit `val/acc`.
enum class Fit : std::uint8_t {
  none,
  other_case,            // `Acc` for `test acc`. Capitals are typed on purpose.
  qualified,             // `acc` for `train acc`, `best acc` or `Top-5 acc`.
  qualified_evaluation,  // `acc` for `best val acc`.
  respelled,             // `val_acc` for `Val Acc` or `val/acc`.
  respelled_evaluation,  // `acc` for `Val Acc`.
  exact,                 // `acc` for `acc` or `final acc`.
  evaluation,            // `acc` for `Test set: acc`, beside which a plain `acc` is of training.
};

inline bool is_very_name(Fit fit) {
  return fit == Fit::exact || fit == Fit::respelled;
}

struct NameMatch {
  Fit fit = Fit::none;
  /// The further words that set the series apart, in one spelling: `tes` for `Final Test acc`.
  std::string qualifiers;
};

NameMatch match_name(std::string_view asked, std::string_view series);

inline Fit fit_of(std::string_view asked, std::string_view series) {
  return match_name(asked, series).fit;
}

/// Letters that are in every name that `asked` fits, but for their case. There may be none.
std::string_view keyword_of(std::string_view asked);

}  // namespace sweepq

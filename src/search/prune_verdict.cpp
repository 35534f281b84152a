#include "search/prune_verdict.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "base/text.h"
#include "search/scoreboard.h"

namespace sweepq {
namespace {

using Reason = std::optional<std::string>;

/// Ties are kept, even those that rounding breaks, as in 0.6 against 0.8 - 0.2.
bool is_worse(double loss, double cut) {
  constexpr double rounding = 1e-12;
  return loss > cut + (rounding * std::abs(cut));
}

/// The place, from 0, of the latest of so many trials that tie. If it were always the last, nothing
/// would pass a rung at which all score 0. Multiples of the golden ratio spread the places evenly.
std::ptrdiff_t place_among_ties(std::ptrdiff_t count) {
  const double share = std::fmod(static_cast<double>(count - 1) * std::numbers::phi, 1);
  return static_cast<std::ptrdiff_t>(share * static_cast<double>(count));
}

class Verdict {
 public:
  Verdict(const PruneRule& rule, const Objective& objective, const Comparison& comparison)
      : rule_(rule),
        objective_(objective),
        step_(comparison.step),
        own_(comparison.own),
        all_(comparison.ranking),
        finite_(all_.begin(), std::ranges::lower_bound(all_, worst_loss)) {}

  Reason reason() const {
    if (finite_.empty()) {
      return std::nullopt;
    }
    switch (rule_.method) {
      case PruneRule::Method::bandit:
        return by_bandit();
      case PruneRule::Method::median:
        return by_median();
      case PruneRule::Method::truncation:
        return by_truncation();
      case PruneRule::Method::asha:
      case PruneRule::Method::hyperband:
        break;
    }
    return by_halving();
  }

 private:
  double bandit_cut(double best) const {
    if (rule_.slack_amount) {
      return best + *rule_.slack_amount;
    }
    // A positive score Y is cut where Y * (1 + f) < B, and a positive loss where Y > B * (1 + f).
    // Those are the losses below and above zero.
    const double factor = 1 + rule_.slack_factor.value();
    return best < 0 ? best / factor : best * factor;
  }

  Reason by_bandit() const {
    const double cut = bandit_cut(finite_.front());
    if (!is_worse(own_, cut)) {
      return std::nullopt;
    }
    return fmt::format("{}, worse than {}: the best trial had {}, and {} is {}", opening(true),
                       spell(cut), spell(finite_.front()),
                       rule_.slack_amount ? "slack_amount" : "slack_factor",
                       rule_.slack_amount ? *rule_.slack_amount : rule_.slack_factor.value());
  }

  Reason by_median() const {
    const std::size_t count = finite_.size();
    const double median = (finite_[(count - 1) / 2] + finite_[count / 2]) / 2;
    if (!is_worse(own_, median)) {
      return std::nullopt;
    }
    return fmt::format("{}, worse than {}, the median of the running means of {}", opening(true),
                       spell(median), trials(finite_));
  }

  Reason by_truncation() const {
    const std::size_t doomed = all_.size() * static_cast<std::size_t>(rule_.percentage) / 100;
    const double last_kept = all_[all_.size() - doomed - 1];
    if (doomed == 0 || (own_ != worst_loss && !is_worse(own_, last_kept))) {
      return std::nullopt;
    }
    return fmt::format("{}, in the worst {}% ({} of {}); the last to go on had {}", opening(false),
                       rule_.percentage, doomed, trials(all_),
                       spell(std::min(last_kept, finite_.back())));
  }

  Reason by_halving() const {
    const auto share = static_cast<std::ptrdiff_t>(static_cast<double>(finite_.size()) / rule_.eta);
    // W&B's rule, which `recheck` stands for, keeps one more trial and every tie.
    const std::ptrdiff_t kept = rule_.recheck ? share + 1 : std::max<std::ptrdiff_t>(share, 1);
    const double cut = finite_[kept - 1];
    const std::string limit = fmt::format("only the best {} of {} {} on", kept, trials(finite_),
                                          kept == 1 ? "goes" : "go");
    if (is_worse(own_, cut)) {
      return fmt::format("{}; {}, and {} had {}", opening(!rule_.strict), limit,
                         kept == 1 ? "that" : "the last of those", spell(cut));
    }
    const auto better = std::ranges::count_if(finite_, [&](double x) { return is_worse(own_, x); });
    const auto worse = std::ranges::count_if(finite_, [&](double x) { return is_worse(x, own_); });
    const std::ptrdiff_t tied = std::ssize(finite_) - better - worse;
    if (rule_.recheck || better + place_among_ties(tied) < kept) {
      return std::nullopt;
    }
    return fmt::format("{}; {}, which leaves no room for all {} that tie at this value",
                       opening(!rule_.strict), limit, tied);
  }

  std::string opening(bool is_best_so_far) const {
    return fmt::format("at {} {:.15g} its {}{} was {}", rule_.step.value_or("report"), step_,
                       is_best_so_far ? "best " : "", objective_.metric, spell(own_));
  }

  std::string spell(double loss) const {
    if (loss == worst_loss) {
      return "not a finite number";
    }
    return fmt::format("{:.6g}", objective_.maximize ? 0 - loss : loss);
  }

  static std::string trials(std::span<const double> values) {
    return count_of(std::ssize(values), "trial");
  }

  const PruneRule& rule_;
  const Objective& objective_;
  double step_;
  double own_;
  std::span<const double> all_;
  std::span<const double> finite_;
};

}  // namespace

std::optional<std::string> reason_to_prune(const PruneRule& rule, const Objective& objective,
                                           const Comparison& comparison) {
  return Verdict(rule, objective, comparison).reason();
}

}  // namespace sweepq

#include "search/training_reasons.h"

#include <cmath>

#include <fmt/format.h>

namespace sweepq {
namespace {

std::string describe_value(const Objective& objective, double loss) {
  return fmt::format("{:.4g}", objective.maximize ? -loss : loss);
}

}  // namespace

std::string describe_standing(const Objective& objective, const TrainingRun& run) {
  if (!std::isfinite(run.loss)) {
    return fmt::format("its {} was no finite number", objective.metric);
  }
  const double steps = run.done * run.length;
  const std::optional<double>& length = run.training->length;
  return fmt::format("after step {:.10g}{} its {} was {}", steps,
                     length ? fmt::format(" of {:.10g}", *length) : "", objective.metric,
                     describe_value(objective, run.loss));
}

std::string describe_chance(const Objective& objective, const TrainingOption& option,
                            const TrainingRun& best) {
  if (option.run == &best) {
    return "that was the best so far";
  }
  const double percent = std::round(100 * option.chance);
  return fmt::format("its chance of ending better than {}, the best so far, was {}",
                     describe_value(objective, best.loss),
                     percent < 1 ? "under 1%" : fmt::format("about {}%", percent));
}

}  // namespace sweepq

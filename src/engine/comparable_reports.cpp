#include "engine/comparable_reports.h"

#include <algorithm>
#include <utility>

namespace sweepq {

bool ComparableReports::learn_from(const SeriesUpdate& update) {
  using enum SeriesUpdate::Basis;
  records_objective_ = records_objective_ || (update.basis == recorded && !update.points.empty());
  has_had_second_bar_ = has_had_second_bar_ || (update.basis == printed && update.replaces_earlier);
  const bool shows_ranks = update.basis == distinct && !std::exchange(prints_from_each_rank_, true);
  const bool is_news = shows_ranks || update.fit > closest_fit_ ||
                       (update.differs_from_printed && !prints_other_values_);
  closest_fit_ = std::max(closest_fit_, update.fit);
  prints_other_values_ = prints_other_values_ || update.differs_from_printed;
  return is_news;
}

void ComparableReports::note_success(SeriesUpdate::Basis basis) {
  has_ended_with_one_bar_ = has_ended_with_one_bar_ || basis == SeriesUpdate::Basis::redraws;
}

std::size_t ComparableReports::count_to_hold_back(SeriesUpdate::Basis basis, int fit) const {
  using enum SeriesUpdate::Basis;
  if (basis == recorded) {
    return 0;
  }
  const bool bar_spans_training = has_ended_with_one_bar_ && !has_had_second_bar_;
  if (prints_other_values_ || fit < closest_fit_ || (basis == redraws && !bar_spans_training) ||
      (basis == repeats && prints_from_each_rank_)) {
    return all;
  }
  // A logger that is more than one report behind may write only at the end.
  return records_objective_ ? 1 : 0;
}

}  // namespace sweepq

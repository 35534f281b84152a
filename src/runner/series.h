#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/metrics.h"
#include "runner/report_archive.h"

namespace sweepq {

/// The reports of one metric, in bounded memory. It holds the latest ones, and of all that came
/// before them only the first, the highest and the lowest.
class Series {
 public:
  /// Enough for any `mean`, with as many again for a resumed attempt to go back over.
  static constexpr std::size_t usual_length = 2 * Aggregate::longest_window;

  /// What its steps count, such as `epoch`.
  std::string counter;
  /// Its last report only sums up the others, as their best does, so no mean has it.
  bool ends_with_result = false;

  /// Counting those that it no longer holds.
  std::size_t size() const { return dropped_ + held_.size(); }
  bool empty() const { return held_.empty(); }
  std::size_t first_held() const { return dropped_; }
  bool holds(std::size_t index) const { return index >= dropped_ && index < size(); }

  std::span<const SeriesPoint> held() const { return held_; }
  const SeriesPoint& at(std::size_t index) const { return held_.at(index - dropped_); }
  const SeriesPoint& front() const { return dropped_ > 0 ? first_ : held_.front(); }
  const SeriesPoint& back() const { return held_.back(); }
  SeriesPoint& back() { return held_.back(); }

  void push_back(const SeriesPoint& point) { held_.push_back(point); }
  /// The quicker way for a log, since it copies no point.
  SeriesPoint& add_point() { return held_.emplace_back(); }
  void pop_back() { held_.pop_back(); }

  /// Holds on to at least the last `length` reports. Its cost is constant on average. The
  /// others go to the archive, if there is one.
  void shorten(std::size_t length, ReportArchive* archive = nullptr) {
    if (held_.size() / 2 >= length) {
      drop(held_.size() - length, archive);
    }
  }
  std::span<const ReportArchive::Block> archived() const { return archived_; }

  /// Adds the reports of an attempt that resumes from ours. If it goes back to a checkpoint, they
  /// replace those that came after that.
  void continue_with(const Series& later);

  /// Nothing if no value is finite.
  std::optional<Peak> peak(const Aggregate& aggregate) const;
  /// As `sample_curve` leaves it. Reports are counted, unless `by_steps` and they have steps.
  std::vector<CurveSample> curve(bool by_steps) const;
  /// The series must not be empty.
  double mean_of_last(std::size_t count) const;

 private:
  struct Numbered {
    std::size_t index = 0;
    SeriesPoint point;
  };

  // These leave out the archive.
  friend void to_json(Json& json, const Series& value);
  friend void from_json(const Json& json, Series& value);

  void drop(std::size_t count, ReportArchive* archive = nullptr);
  void note_extreme(const Numbered& report);
  void go_back_to(double step);

  std::vector<SeriesPoint> held_;
  std::vector<ReportArchive::Block> archived_;
  std::size_t dropped_ = 0;
  // These three are of the dropped reports.
  SeriesPoint first_;
  std::optional<Numbered> highest_;
  std::optional<Numbered> lowest_;
};

/// Whether one number may be the other, rounded for printing or to single precision.
bool is_same_when_rounded(double one, double other);

}  // namespace sweepq

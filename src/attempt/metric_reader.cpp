#include "attempt/metric_reader.h"

#include "base/error.h"
#include "base/text.h"

namespace sweepq {
namespace {

// A script that makes up a name for each step must not fill the controller's memory.
constexpr std::size_t most_names = 1000;
constexpr std::size_t longest_name = 200;
constexpr std::size_t largest_summary = 1U << 20U;

}  // namespace

MetricReader::MetricReader(AttemptFolder folder, const Path& trial_dir,
                           std::vector<MetricFinder> finders, MetricSink on_report)
    : folder_(std::move(folder)),
      summary_(trial_dir / "metrics.json"),
      finders_(std::move(finders)),
      on_report_(std::move(on_report)),
      log_(folder_.log()),
      json_lines_(folder_.metrics_file()) {}

std::int64_t MetricReader::unread_bytes() const {
  return (finders_.empty() ? 0 : log_.unread_bytes()) + json_lines_.unread_bytes();
}

void MetricReader::read(bool has_ended) {
  try {
    if (!finders_.empty()) {
      log_.read(has_ended, [this, sink = sink_into(printed_)](std::string_view lines) {
        for (const MetricFinder& finder : finders_) {
          finder.scan(lines, sink);
        }
      });
    }
    json_lines_.read(has_ended, [sink = sink_into(reported_)](std::string_view lines) {
      for (const std::string_view line : split(lines, '\n')) {
        scan_json_metrics(line, sink);
      }
    });
    if (has_ended) {
      read_summary();
    }
  } catch (const SystemError&) {
    return;
  }
}

Metrics MetricReader::latest() const {
  Metrics metrics = printed_;
  metrics.update(reported_);
  return metrics;
}

void MetricReader::read_summary() {
  std::error_code error;
  if (!fs::is_regular_file(summary_, error)) {
    return;
  }
  // One that an earlier attempt left must not hide what this attempt reported.
  const bool may_be_stale =
      fs::last_write_time(summary_, error) < fs::last_write_time(folder_.claim_file(), error);
  const Metrics reported_here = latest();
  const MetricSink sink = sink_into(reported_);
  scan_json_metrics(read_file(summary_, largest_summary), [&](std::string_view name, double value) {
    if (!may_be_stale || !reported_here.contains(name)) {
      sink(name, value);
    }
  });
}

MetricSink MetricReader::sink_into(Metrics& metrics) const {
  return [this, &metrics](std::string_view name, double value) {
    if (const auto known = metrics.find(name); known != metrics.end()) {
      known->second = value;
    } else if (metrics.size() < most_names && name.size() <= longest_name) {
      metrics.emplace(name, value);
    }
    if (on_report_) {
      on_report_(name, value);
    }
  };
}

}  // namespace sweepq

#pragma once

// What real trials have shown of their speed. docs/speeds.md says how it is measured.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/json_fwd.h"

namespace sweepq::policy {

/// Trials that are taken to run equally fast.
struct TrialKind {
  /// Stands for the command, its environment, and what counts as a step.
  std::string family;
  /// Whole GPUs on all nodes. A share of one counts as one.
  int gpus = 0;
  /// Those that may bear on its speed.
  std::map<std::string, std::string> params;

  auto operator<=>(const TrialKind&) const = default;
};
SWEEPQ_JSON(TrialKind);

/// A name for a kind that is the same in every run.
std::string key_of(const TrialKind& kind);

/// What speeds are kept by: the GPU's name, or else the target's, where there is no GPU or a queue
/// picks it.
std::string device_name(std::string_view gpu_name, std::string_view target);

/// A weighted mean in which old values fade, since code and machines change.
struct Average {
  double mean = 0;
  double variance = 0;
  double weight = 0;

  void add(double value, double its_weight = 1);
  void merge(const Average& other);
  std::optional<double> value() const { return weight > 0 ? std::optional(mean) : std::nullopt; }
};
SWEEPQ_JSON(Average);

/// Steps per second on one device, weighted by the seconds for which they were seen.
struct DeviceRates {
  Average alone;
  /// With any others on its GPUs.
  Average sharing;
  /// With exactly one other, by the key of that one's kind.
  std::map<std::string, Average> beside;
};
SWEEPQ_JSON(DeviceRates);

struct KindRecord {
  TrialKind kind;
  /// The experiment that last ran it.
  std::string experiment;
  /// The progress metric. Without one, a whole trial is one step.
  std::string unit;
  std::map<std::string, DeviceRates> on;
  /// The steps that a finished trial took.
  Average steps;
  /// The seconds of an attempt in which it made no steps: of one that ran from start to finish,
  /// and of one that was preempted or resumed.
  Average startup;
  Average restart;
  /// On each of its GPUs. Zero if it is not known.
  std::int64_t peak_gpu_memory_mib = 0;
  TimePoint updated;
};
SWEEPQ_JSON(KindRecord);

class SpeedTable {
 public:
  /// Empty if the text is not a table. Speeds can always be measured again.
  static SpeedTable decode(std::string_view text);
  std::string encode() const;

  const std::map<TrialKind, KindRecord>& records() const { return records_; }

  /// Makes the record if there is none. A full table first forgets those longest unused.
  KindRecord& update(const TrialKind& kind, TimePoint now);

 private:
  void forget_oldest();

  std::map<TrialKind, KindRecord> records_;
};

}  // namespace sweepq::policy

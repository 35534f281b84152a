#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "policy/pooling.h"
#include "policy/speed_table.h"

namespace sweepq::policy {

struct Estimate {
  double value = 0;
  /// What else it may well be.
  double low = 0;
  double high = 0;
  /// It was seen for this kind and device, and not inferred from others.
  bool is_measured = false;
};

/// Answers for any kind of trial on any device, from a table with gaps.
///
/// Kinds are pooled over each parameter that has been seen to make no difference. A kind that has
/// not run on a device gains from it what its relatives gain, and one that has not run at all is
/// like those with the most parameters in common. An answer is nothing only if no trial of the
/// family has shown it. A large table takes some milliseconds to digest.
class SpeedEstimates {
 public:
  SpeedEstimates() = default;
  explicit SpeedEstimates(const SpeedTable& table);

  /// The kind without the parameters that make no difference to speed.
  TrialKind pooled(TrialKind kind) const;

  /// On any device. If not, its rates are inferred from other kinds.
  bool has_timed(const TrialKind& kind) const;

  /// Steps per second with its GPUs to itself.
  std::optional<Estimate> rate(const TrialKind& kind, const std::string& device) const;

  /// Steps per second with others on its GPUs, as under `gpus: 0.5`.
  std::optional<Estimate> sharing_rate(const TrialKind& kind, const std::string& device) const;

  /// The part of its rate that `own` keeps beside `partner`.
  double part_kept(const TrialKind& own, const TrialKind& partner, const std::string& device) const;

  /// For a trial that states no total.
  std::optional<double> steps(const TrialKind& kind) const;

  /// Each stands in for the other where only one is known.
  std::optional<double> startup_seconds(const TrialKind& kind) const;
  std::optional<double> restart_seconds(const TrialKind& kind) const;

  /// Never borrowed from another kind, unless that differs only in what does not bear on memory.
  std::optional<std::int64_t> peak_gpu_memory_mib(const TrialKind& kind) const;

 private:
  using DevicePair = std::pair<std::string, std::string>;
  /// For each kind that has run on both devices, the second's rate over the first's.
  using Gains = std::map<DevicePair, std::vector<double>>;
  using Column = Average DeviceRates::*;

  struct Family {
    Pooling by_speed;
    Pooling by_memory;
    std::map<TrialKind, KindRecord> pools;
    std::map<TrialKind, std::int64_t> peaks;
    Gains gains;
  };

  void add_family(const std::vector<const KindRecord*>& records);
  void complete_pairs(const SpeedTable& table);

  template <class Predicate>
  std::vector<const KindRecord*> nearest(const TrialKind& kind, const Predicate& has_it) const;
  std::optional<Estimate> rate_in(Column column, const TrialKind& kind,
                                  const std::string& device) const;
  Estimate rate_of_pool(Column column, const KindRecord& pool, const std::string& device) const;
  std::optional<double> mean_of(Average KindRecord::* field, const TrialKind& kind) const;

  std::map<std::string, Family> families_;
  Gains gains_;
  std::map<TrialKind, double> steps_;
  /// By pooled kind, and then by partner and device.
  std::map<TrialKind, std::map<std::pair<TrialKind, std::string>, double>> parts_kept_;
  /// Hopeful, so that a policy that packs tries it.
  double usual_part_kept_ = 0.8;
};

}  // namespace sweepq::policy

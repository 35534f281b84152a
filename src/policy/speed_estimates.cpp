#include "policy/speed_estimates.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "policy/matrix_completion.h"

namespace sweepq::policy {
namespace {

/// How far off an inferred rate may be, beyond what its sources differ by; and a mere guess.
constexpr double doubt = 1.25;
constexpr double doubt_of_a_guess = 2;

Readings speeds_of(const KindRecord& record) {
  Readings readings;
  for (const auto& [device, rates] : record.on) {
    if (const auto rate = rates.alone.value()) {
      readings[device] = *rate;
    }
  }
  return readings;
}

Readings peak_of(const KindRecord& record) {
  const auto peak = static_cast<double>(record.peak_gpu_memory_mib);
  return peak > 0 ? Readings{{"", peak}} : Readings{};
}

/// Whole trials that take a moment differ only by noise.
Readings telling_speeds_of(const KindRecord& record) {
  constexpr double most_trials_per_second = 4;
  Readings readings = speeds_of(record);
  for (auto& [device, rate] : readings) {
    rate = record.unit.empty() ? std::min(rate, most_trials_per_second) : rate;
  }
  return readings;
}

void pour(const KindRecord& record, KindRecord& pool) {
  for (const auto& [device, rates] : record.on) {
    pool.on[device].alone.merge(rates.alone);
    pool.on[device].sharing.merge(rates.sharing);
  }
  pool.steps.merge(record.steps);
  pool.startup.merge(record.startup);
  pool.restart.merge(record.restart);
}

std::ptrdiff_t differences(const TrialKind& one, const TrialKind& other) {
  const auto differs = [&other](const auto& param) {
    const auto found = other.params.find(param.first);
    return found == other.params.end() || found->second != param.second;
  };
  return std::ranges::count_if(one.params, differs) + (one.gpus == other.gpus ? 0 : 1);
}

/// The geometric mean, in a range that holds all of theirs.
Estimate blend(std::span<const Estimate> sources, double margin) {
  Estimate blended{.low = sources.front().low / margin};
  double log_sum = 0;
  for (const Estimate& source : sources) {
    log_sum += std::log(source.value);
    blended.low = std::min(blended.low, source.low / margin);
    blended.high = std::max(blended.high, source.high * margin);
  }
  blended.value = std::exp(log_sum / static_cast<double>(sources.size()));
  return blended;
}

Estimate exactly(double value) {
  return {value, value, value};
}

}  // namespace

SpeedEstimates::SpeedEstimates(const SpeedTable& table) {
  std::map<std::string, std::vector<const KindRecord*>> by_family;
  for (const auto& [kind, record] : table.records()) {
    by_family[kind.family].push_back(&record);
  }
  for (const auto& [family, records] : by_family) {
    add_family(records);
  }
  complete_pairs(table);
}

void SpeedEstimates::add_family(const std::vector<const KindRecord*>& records) {
  Family& family = families_[records.front()->kind.family];
  family.by_speed = Pooling(records, telling_speeds_of);
  family.by_memory = Pooling(records, peak_of);
  for (const KindRecord* record : records) {
    const TrialKind kind = family.by_speed.pool_of(record->kind);
    pour(*record, family.pools.try_emplace(kind, KindRecord{.kind = kind}).first->second);
    if (const std::optional<double> steps = record->steps.value()) {
      steps_[record->kind] = *steps;
    }
    std::int64_t& peak = family.peaks[family.by_memory.pool_of(record->kind)];
    peak = std::max(peak, record->peak_gpu_memory_mib);
  }
  for (const auto& [kind, pool] : family.pools) {
    const Readings speeds = speeds_of(pool);
    for (const auto& [from, before] : speeds) {
      for (const auto& [to, after] : speeds) {
        family.gains[{from, to}].push_back(after / before);
        gains_[{from, to}].push_back(after / before);
      }
    }
  }
}

void SpeedEstimates::complete_pairs(const SpeedTable& table) {
  using Company = std::pair<TrialKind, std::string>;
  std::map<std::string, TrialKind> by_key;
  for (const auto& [kind, record] : table.records()) {
    by_key[key_of(kind)] = kind;
  }
  std::map<TrialKind, std::map<Company, Average>> seen;
  std::set<Company> columns;
  Average all;
  for (const auto& [kind, record] : table.records()) {
    for (const auto& [device, rates] : record.on) {
      const std::optional<Estimate> alone =
          rates.beside.empty() ? std::nullopt : rate(kind, device);
      for (const auto& [key, shared] : rates.beside) {
        if (alone && by_key.contains(key)) {
          const Company company{pooled(by_key[key]), device};
          const double part = std::min(shared.mean / alone->value, 1.0);
          seen[pooled(kind)][company].merge({.mean = part, .weight = shared.weight});
          all.merge({.mean = part, .weight = 1});
          columns.insert(company);
        }
      }
    }
  }
  usual_part_kept_ = all.value().value_or(usual_part_kept_);

  std::vector<PartialRow> rows;
  for (auto& [kind, parts] : seen) {
    PartialRow& row = rows.emplace_back();
    for (const Company& company : columns) {
      row.push_back(parts[company].value());
    }
  }
  const std::vector<std::vector<double>> whole = complete_matrix(rows);
  for (std::size_t row = 0; const auto& [kind, parts] : seen) {
    for (std::size_t column = 0; const Company& company : columns) {
      parts_kept_[kind][company] = std::clamp(whole[row][column++], 0.01, 1.0);
    }
    ++row;
  }
}

TrialKind SpeedEstimates::pooled(TrialKind kind) const {
  const auto family = families_.find(kind.family);
  if (family == families_.end()) {
    return kind;
  }
  return family->second.by_speed.pool_of(std::move(kind));
}

template <class Predicate>
std::vector<const KindRecord*> SpeedEstimates::nearest(const TrialKind& kind,
                                                       const Predicate& has_it) const {
  const auto family = families_.find(kind.family);
  if (family == families_.end()) {
    return {};
  }
  const TrialKind wanted = pooled(kind);
  const auto& pools = family->second.pools;
  if (const auto own = pools.find(wanted); own != pools.end() && has_it(own->second)) {
    return {&own->second};
  }
  std::map<std::ptrdiff_t, std::vector<const KindRecord*>> by_distance;
  for (const auto& [other, pool] : pools) {
    if (has_it(pool)) {
      by_distance[differences(wanted, other)].push_back(&pool);
    }
  }
  return by_distance.empty() ? std::vector<const KindRecord*>{} : by_distance.begin()->second;
}

bool SpeedEstimates::has_timed(const TrialKind& kind) const {
  const std::vector<const KindRecord*> pools =
      nearest(kind, [](const KindRecord& pool) { return !pool.on.empty(); });
  return !pools.empty() && pools.front()->kind == pooled(kind);
}

std::optional<Estimate> SpeedEstimates::rate(const TrialKind& kind,
                                             const std::string& device) const {
  return rate_in(&DeviceRates::alone, kind, device);
}

std::optional<Estimate> SpeedEstimates::sharing_rate(const TrialKind& kind,
                                                     const std::string& device) const {
  return rate_in(&DeviceRates::sharing, kind, device);
}

std::optional<Estimate> SpeedEstimates::rate_in(Column column, const TrialKind& kind,
                                                const std::string& device) const {
  const std::vector<const KindRecord*> pools = nearest(kind, [column](const KindRecord& pool) {
    return std::ranges::any_of(pool.on,
                               [column](const auto& on) { return (on.second.*column).weight > 0; });
  });
  std::vector<Estimate> rates;
  for (const KindRecord* pool : pools) {
    rates.push_back(rate_of_pool(column, *pool, device));
  }
  if (rates.empty()) {
    return std::nullopt;
  }
  return pools.front()->kind == pooled(kind) ? rates.front() : blend(rates, doubt);
}

Estimate SpeedEstimates::rate_of_pool(Column column, const KindRecord& pool,
                                      const std::string& device) const {
  if (const auto own = pool.on.find(device); own != pool.on.end()) {
    if (const Average& seen = own->second.*column; seen.weight > 0) {
      const double spread = 1 + (std::sqrt(seen.variance) / seen.mean);
      return {seen.mean, seen.mean / spread, seen.mean * spread, /*is_measured=*/true};
    }
  }
  std::vector<Estimate> elsewhere;
  for (const Gains* gains : {&families_.at(pool.kind.family).gains, &gains_}) {
    std::vector<Estimate> inferred;
    for (const auto& [other, rates] : pool.on) {
      const std::optional<double> rate = (rates.*column).value();
      if (!rate) {
        continue;
      }
      elsewhere.push_back(exactly(*rate));
      if (const auto known = gains->find({other, device}); known != gains->end()) {
        for (const double gain : known->second) {
          inferred.push_back(exactly(*rate * gain));
        }
      }
    }
    if (!inferred.empty()) {
      return blend(inferred, doubt);
    }
  }
  return blend(elsewhere, doubt_of_a_guess);
}

double SpeedEstimates::part_kept(const TrialKind& own, const TrialKind& partner,
                                 const std::string& device) const {
  const auto row = parts_kept_.find(pooled(own));
  if (row == parts_kept_.end()) {
    return usual_part_kept_;
  }
  const auto part = row->second.find({pooled(partner), device});
  return part == row->second.end() ? usual_part_kept_ : part->second;
}

std::optional<double> SpeedEstimates::mean_of(Average KindRecord::* field,
                                              const TrialKind& kind) const {
  Average all;
  for (const KindRecord* pool :
       nearest(kind, [field](const KindRecord& any) { return (any.*field).weight > 0; })) {
    all.merge(pool->*field);
  }
  return all.value();
}

std::optional<double> SpeedEstimates::steps(const TrialKind& kind) const {
  // `epochs` makes no difference to speed, so the pools would mix trials of all lengths.
  const auto own = steps_.find(kind);
  return own == steps_.end() ? mean_of(&KindRecord::steps, kind) : own->second;
}

std::optional<double> SpeedEstimates::startup_seconds(const TrialKind& kind) const {
  const std::optional<double> startup = mean_of(&KindRecord::startup, kind);
  return startup ? startup : mean_of(&KindRecord::restart, kind);
}

std::optional<double> SpeedEstimates::restart_seconds(const TrialKind& kind) const {
  const std::optional<double> restart = mean_of(&KindRecord::restart, kind);
  return restart ? restart : mean_of(&KindRecord::startup, kind);
}

std::optional<std::int64_t> SpeedEstimates::peak_gpu_memory_mib(const TrialKind& kind) const {
  const auto family = families_.find(kind.family);
  if (family == families_.end()) {
    return std::nullopt;
  }
  const auto& peaks = family->second.peaks;
  const auto peak = peaks.find(family->second.by_memory.pool_of(kind));
  return peak == peaks.end() || peak->second == 0 ? std::nullopt : std::optional(peak->second);
}

}  // namespace sweepq::policy

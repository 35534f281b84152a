#include "policy/speed_table.h"

#include <algorithm>
#include <vector>

#include "base/hash.h"
#include "base/json.h"

namespace sweepq::policy {
namespace {

/// What is left of the old values' weight after each new one.
constexpr double fading = 0.9;

constexpr std::size_t most_kinds = 1024;

}  // namespace

SWEEPQ_JSON_FIELDS(TrialKind, family, gpus, params)
SWEEPQ_JSON_FIELDS(Average, mean, variance, weight)
SWEEPQ_JSON_FIELDS(DeviceRates, alone, sharing, beside)
SWEEPQ_JSON_FIELDS(KindRecord, kind, experiment, unit, on, steps, startup, restart,
                   peak_gpu_memory_mib, updated)

std::string key_of(const TrialKind& kind) {
  Hasher hasher;
  hasher.add(kind.family).add(std::to_string(kind.gpus));
  for (const auto& [name, value] : kind.params) {
    hasher.add(name).add(value);
  }
  return to_hex(hasher.digest());
}

std::string device_name(std::string_view gpu_name, std::string_view target) {
  return gpu_name.empty() ? "target " + std::string(target) : std::string(gpu_name);
}

void Average::add(double value, double its_weight) {
  weight *= fading;
  merge({.mean = value, .weight = its_weight});
}

void Average::merge(const Average& other) {
  if (other.weight <= 0) {
    return;
  }
  weight += other.weight;
  const double part = other.weight / weight;
  const double gap = other.mean - mean;
  mean += part * gap;
  variance = ((1 - part) * (variance + (part * gap * gap))) + (part * other.variance);
}

SpeedTable SpeedTable::decode(std::string_view text) {
  SpeedTable table;
  if (const auto records = parse_as<std::vector<KindRecord>>(text)) {
    for (const KindRecord& record : *records) {
      table.records_[record.kind] = record;
    }
  }
  return table;
}

std::string SpeedTable::encode() const {
  Json records = Json::array();
  for (const auto& [kind, record] : records_) {
    records.push_back(record);
  }
  return to_text(records);
}

KindRecord& SpeedTable::update(const TrialKind& kind, TimePoint now) {
  if (records_.size() >= most_kinds && !records_.contains(kind)) {
    forget_oldest();
  }
  KindRecord& record = records_.try_emplace(kind, KindRecord{.kind = kind}).first->second;
  record.updated = now;
  return record;
}

/// Halves the family that has the most kinds, so that one huge sweep does not push out all others.
void SpeedTable::forget_oldest() {
  std::map<std::string_view, std::vector<const KindRecord*>> families;
  for (const auto& [kind, record] : records_) {
    families[kind.family].push_back(&record);
  }
  const auto size_then_age = [](const auto& family) {
    return std::pair(family.second.size(), -family.second.front()->updated.time_since_epoch());
  };
  std::vector<const KindRecord*> crowd =
      std::ranges::max_element(families, {}, size_then_age)->second;
  std::ranges::sort(crowd, {}, &KindRecord::updated);
  crowd.resize((crowd.size() + 1) / 2);
  for (const KindRecord* record : crowd) {
    records_.erase(records_.find(record->kind));
  }
}

}  // namespace sweepq::policy

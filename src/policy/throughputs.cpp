#include "policy/throughputs.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "policy/json_walker.h"

namespace sweepq::policy {
namespace {

/// Reads Python's spelling of a tuple: `('ResNet-18 (batch size 16)', 1)`.
std::optional<JobKey> parse_key(std::string_view text) {
  const std::size_t comma = text.rfind(',');
  if (!text.starts_with('(') || !text.ends_with(')') || comma == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view quoted = trim(text.substr(1, comma - 1));
  const auto scale = parse_integer(trim(text.substr(comma + 1, text.size() - comma - 2)));
  const bool is_quoted = quoted.size() >= 2 && quoted.front() == quoted.back() &&
                         (quoted.front() == '\'' || quoted.front() == '"');
  if (!is_quoted || !scale || *scale < 1 || *scale > INT32_MAX) {
    return std::nullopt;
  }
  return JobKey{std::string(quoted.substr(1, quoted.size() - 2)), static_cast<int>(*scale)};
}

}  // namespace

class ThroughputTable::Reader : public JsonWalker {
 public:
  Reader(const std::string& source, bool with_pairs) : JsonWalker(source), with_pairs_(with_pairs) {
    table_.source_ = source;
  }

  ThroughputTable finish() {
    const std::size_t types = table_.gpu_types_.size();
    if (table_.keys_.empty()) {
      throw Error({source()}, "this table has no jobs", "see docs/policies.md for its layout");
    }
    std::vector<double> rates(table_.keys_.size() * types);
    for (const Entry& entry : alone_) {
      rates[(entry.job * types) + entry.type] = entry.rates[0];
    }
    table_.speeds_ = Speeds(types);
    for (std::size_t job = 0; job < table_.keys_.size(); ++job) {
      table_.speeds_.add(std::span(rates).subspan(job * types, types));
    }
    for (const Entry& entry : shared_) {
      add_shared(entry);
    }
    return std::move(table_);
  }

 private:
  struct Entry {
    std::size_t type = 0;
    Profile job = 0;
    /// Its key, since the partner's own entry may come later.
    std::string partner;
    std::array<double, 2> rates{};
  };

  void visit() override {
    if (depth() > 0 && key(0).ends_with("_unconsolidated")) {
      return;
    }
    if (depth() < 3) {
      expect(Kind::object);
    }
    if (depth() == 1) {
      enter_type();
    } else if (depth() == 2) {
      enter_job();
    } else if (depth() == 3 && key(2) == "null") {
      alone_.push_back({.type = type_, .job = job_, .rates = {amount()}});
    } else if (depth() == 3) {
      expect(Kind::list);
      count_ = 0;
    } else if (depth() == 4) {
      pair_[std::min<std::size_t>(count_++, 1)] = amount();
    }
  }

  void leave() override {
    if (depth() != 3 || key(0).ends_with("_unconsolidated")) {
      return;
    }
    if (count_ != 2) {
      refuse("a pair has two rates", "give [own rate, partner's rate]");
    }
    if (with_pairs_ && pair_[0] > 0 && pair_[1] > 0) {
      shared_.push_back({type_, job_, std::string(key(2)), pair_});
    }
  }

  void enter_type() {
    if (std::ranges::count(table_.gpu_types_, key(0)) > 0) {
      refuse("this GPU type is given twice", "remove one");
    }
    type_ = table_.gpu_types_.size();
    table_.gpu_types_.emplace_back(key(0));
  }

  void enter_job() {
    std::optional<JobKey> job = parse_key(key(1));
    if (!job) {
      refuse("this is not a job's key", "write it as ('job type', scale)");
    }
    const auto [found, is_new] = table_.profiles_.try_emplace(
        {job->job_type, job->scale}, static_cast<Profile>(table_.keys_.size()));
    if (is_new) {
      table_.keys_.push_back(std::move(*job));
    }
    job_ = found->second;
  }

  void add_shared(const Entry& entry) {
    const std::optional<JobKey> partner_key = parse_key(entry.partner);
    const std::optional<Profile> partner =
        partner_key ? table_.find(partner_key->job_type, partner_key->scale) : std::nullopt;
    if (!partner) {
      throw Error({source()}, fmt::format("the partner {} has no entry of its own", entry.partner),
                  "add one, or remove the pair");
    }
    const auto with_entry = [&](Profile own, Profile other, double rate) {
      const std::span<const double> known = table_.speeds_.shared(own, other);
      std::vector<double> rates(known.begin(), known.end());
      rates.resize(table_.gpu_types_.size());
      rates[entry.type] = rate;
      return rates;
    };
    table_.speeds_.set_shared(entry.job, *partner, with_entry(entry.job, *partner, entry.rates[0]),
                              with_entry(*partner, entry.job, entry.rates[1]));
  }

  bool with_pairs_;
  ThroughputTable table_;
  std::vector<Entry> alone_;
  std::vector<Entry> shared_;
  std::size_t type_ = 0;
  Profile job_ = 0;
  std::array<double, 2> pair_{};
  std::size_t count_ = 0;
};

ThroughputTable ThroughputTable::parse(std::string_view json, const std::string& source,
                                       bool with_pairs) {
  Reader reader(source, with_pairs);
  reader.walk(json);
  return reader.finish();
}

std::optional<Profile> ThroughputTable::find(std::string_view job_type, int scale) const {
  const auto found = profiles_.find({std::string(job_type), scale});
  return found == profiles_.end() ? std::nullopt : std::optional(found->second);
}

Speeds ThroughputTable::speeds(std::span<const GpuType> types) const {
  std::vector<std::size_t> columns;
  for (const GpuType& type : types) {
    const auto found = std::ranges::find(gpu_types_, type.name);
    if (found == gpu_types_.end()) {
      throw Error({source_}, fmt::format("there are no rates for the GPU type '{}'", type.name),
                  suggest(type.name, gpu_types_));
    }
    columns.push_back(found - gpu_types_.begin());
  }
  const auto pick = [&columns](std::span<const double> rates) {
    std::vector<double> picked;
    picked.reserve(columns.size());
    for (const std::size_t column : columns) {
      picked.push_back(rates[column]);
    }
    return picked;
  };

  Speeds speeds(types.size());
  for (Profile job = 0; job < keys_.size(); ++job) {
    speeds.add(pick(speeds_.alone(job)));
  }
  for (Profile job = 0; job < keys_.size(); ++job) {
    for (const Speeds::Partner& partner : speeds_.partners(job)) {
      if (partner.profile >= job) {
        speeds.set_shared(job, partner.profile, pick(speeds_.shared(job, partner.profile)),
                          pick(speeds_.shared(partner.profile, job)));
      }
    }
  }
  return speeds;
}

}  // namespace sweepq::policy

#include "web/timeline_view.h"

#include <algorithm>
#include <cmath>
#include <compare>
#include <map>

#include "base/json.h"
#include "base/units.h"

namespace sweepq::web {
namespace {

/// In the order in which tracks are shown: GPUs first, and GPU 2 before GPU 10.
struct TrackKey {
  bool is_other = false;
  std::string host;
  std::int64_t number = 0;
  std::string name;

  auto operator<=>(const TrackKey&) const = default;
};

TrackKey gpu_key(const std::string& host, const std::string& index) {
  return {false, host, parse_integer(index.substr(0, index.find(':'))).value_or(0), "GPU " + index};
}

std::vector<TrackKey> keys_of(const Placement& placement) {
  std::vector<TrackKey> keys;
  for (const GpuGrant& gpu : placement.gpus) {
    keys.push_back(gpu_key(placement.host, gpu.index));
  }
  if (keys.empty()) {
    const bool is_queue = placement.host.empty() && !placement.job.empty();
    keys.push_back({true, is_queue ? "queue" : placement.host, 0, is_queue ? "jobs" : "CPUs"});
  }
  return keys;
}

std::string_view ending_of(const AttemptEntry& attempt) {
  if (!attempt.ended) {
    return "running";
  }
  switch (attempt.cause) {
    case Cause::exit:
      return attempt.exit_code == 0 ? "succeeded" : "failed";
    case Cause::stop:
      return "stopped";
    case Cause::time_limit:
    case Cause::preemption:
      return "preempted";
    default:
      return "failed";
  }
}

Json bar_as_json(const Bar& bar, const Schedule& schedule) {
  Json json{{"row", bar.row},          {"start", bar.period.start}, {"end", bar.period.end},
            {"stays", bar.stays},      {"restarts", bar.restarts},  {"moves", bar.moves},
            {"failures", bar.failures}};
  if (bar.stays == 1) {
    json.update(schedule.describe(bar.stay));
  }
  return json;
}

}  // namespace

Json timeline_as_json(const Schedule& schedule, const Query& query) {
  constexpr std::size_t most_bars = 3000;
  const Period window{query.text("from") == "latest"
                          ? schedule.latest
                          : query.number("from").value_or(schedule.extent.start),
                      query.number("to").value_or(schedule.extent.end)};
  if (window.length() < 0 || !std::isfinite(window.length())) {
    throw Error({"to"}, "it does not follow `from`", "give a later time");
  }
  Json tracks = Json::array();
  for (const TrackView& view :
       lay_out_timeline(schedule.stays, schedule.tracks.size(), window, most_bars)) {
    Json bars = Json::array();
    for (const Bar& bar : view.bars) {
      bars.push_back(bar_as_json(bar, schedule));
    }
    Json gaps = Json::array();
    for (const Period& gap : view.gaps) {
      gaps.push_back({{"start", gap.start}, {"end", gap.end}});
    }
    const Track& track = schedule.tracks[tracks.size()];
    tracks.push_back({{"host", track.host},
                      {"name", track.name},
                      {"model", track.model},
                      {"is_gpu", track.is_gpu},
                      {"rows", view.rows},
                      {"busy", window.length() > 0 ? view.busy_seconds / window.length() : 0},
                      {"bars", std::move(bars)},
                      {"gaps", std::move(gaps)}});
  }
  return {{"start", schedule.extent.start},
          {"latest", schedule.latest},
          {"end", schedule.extent.end},
          {"from", window.start},
          {"to", window.end},
          {"gpu_hours", schedule.gpu_seconds / 3600},
          {"tracks", std::move(tracks)}};
}

Json attempts_timeline(std::span<const AttemptEntry> attempts, const std::set<AttemptId>& pruned,
                       std::span<const Gpu> local_gpus, const Query& query) {
  const std::optional<std::string> experiment = query.text("experiment");
  const auto is_own = [&](const AttemptEntry& one) {
    return !experiment || experiment == one.experiment;
  };
  std::map<TrackKey, std::string> models;
  for (const Gpu& gpu : local_gpus) {
    models[gpu_key("local", gpu.index)] = gpu.name;
  }
  for (const AttemptEntry& attempt : attempts) {
    for (TrackKey& key : keys_of(attempt.placement)) {
      if (!key.is_other || is_own(attempt)) {
        models.try_emplace(std::move(key));
      }
    }
  }
  Schedule schedule;
  std::map<TrackKey, std::size_t> places;
  for (const auto& [key, model] : models) {
    places[key] = schedule.tracks.size();
    schedule.tracks.push_back({key.host, key.name, model, !key.is_other});
  }

  const TimePoint now = wall_time();
  std::vector<Period> own;
  for (const AttemptEntry& attempt : attempts) {
    const TimePoint end = std::max(attempt.ended.value_or(now), attempt.started + 1ms);
    const Period period{to_seconds(attempt.started.time_since_epoch()),
                        to_seconds(end.time_since_epoch())};
    Stay& stay =
        schedule.stays.emplace_back(Stay{.job = static_cast<std::uint64_t>(attempt.attempt.trial),
                                         .period = period,
                                         .has_failed = ending_of(attempt) == "failed"});
    for (const TrackKey& key : keys_of(attempt.placement)) {
      if (places.contains(key)) {
        stay.tracks.push_back(places.at(key));
      }
    }
    if (is_own(attempt)) {
      schedule.gpu_seconds += period.length() * static_cast<double>(attempt.placement.gpus.size());
      own.push_back(period);
    }
  }
  if (!own.empty()) {
    schedule.extent = {std::ranges::min(own, {}, &Period::start).start,
                       std::ranges::max(own, {}, &Period::end).end};
    schedule.latest = start_of_latest_spell(std::move(own));
  }
  schedule.describe = [attempts, &pruned](std::size_t stay) -> Json {
    const AttemptEntry& attempt = attempts[stay];
    return {{"trial", attempt.attempt.trial},
            {"attempt", attempt.attempt.number},
            {"experiment", attempt.experiment},
            {"ending", pruned.contains(attempt.attempt) ? "pruned" : ending_of(attempt)}};
  };
  return timeline_as_json(schedule, query);
}

}  // namespace sweepq::web

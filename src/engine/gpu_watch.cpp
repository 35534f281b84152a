#include "engine/gpu_watch.h"

#include <optional>

namespace sweepq {
namespace {

void ask_for_measurement(EngineState& state, Host& host, TimePoint now) {
  const HostDescription& description = host.description();
  const auto [entry, is_new] = state.measurements.try_emplace(description.name);
  Question& question = entry->second;
  if (is_new || has_passed(answer_time, question.asked, now)) {
    question = {next(state.last_serial), now};
    host.begin_measurement();
    state.actions.emplace_back(MeasureHost{question.serial, description.target, description.name});
  }
  state.wake_by(question.asked + answer_time);
}

}  // namespace

bool is_fresh_or_measure(EngineState& state, const Booking& booking, TimePoint now) {
  Host& host = state.capacity.hosts().at(booking.host);
  bool is_fresh = host.is_fresh(booking.share.gpus, now);
  if (!is_fresh) {
    ask_for_measurement(state, host, now);
  }
  for (const Booking& peer : booking.peers) {
    is_fresh = is_fresh_or_measure(state, peer, now) && is_fresh;
  }
  return is_fresh;
}

void watch_gpus_of(EngineState& state, const std::string& target, TimePoint now) {
  for (auto& [name, host] : state.capacity.hosts()) {
    const std::optional<TimePoint> useful_at = host.next_useful_measurement(now);
    if (host.description().target != target || !useful_at) {
      continue;
    }
    if (*useful_at <= now) {
      ask_for_measurement(state, host, now);
    } else {
      state.wake_by(*useful_at);
    }
  }
}

}  // namespace sweepq

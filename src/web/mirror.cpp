#include "web/mirror.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "base/units.h"
#include "store/ownership.h"

namespace sweepq::web {

/// Our own reading leaves traces of an owner too, which must not pass for a change.
template <class Specific>
Specific::Reply Mirror::ask(Reader& reader, const Specific& request) {
  const std::scoped_lock lock(reading_);
  note_other_owners();
  typename Specific::Reply reply = reader.ask(request);
  owners_changed_ = last_change_of_owners();
  return reply;
}

template <class Value>
std::shared_ptr<const Value> Mirror::latest(Reloading<Value>& value,
                                            const Reloading<Value>::Loader& load) {
  if (mode_ == Mode::still) {
    value.get(0, load);
    value.settle();
    return value.get(0, load).value;
  }
  const auto copy = value.get(look_for_changes(), load);
  outdated_answers_ += copy.is_current ? 0 : 1;
  return copy.value;
}

std::shared_ptr<const StatusReply> Mirror::status() {
  return latest(status_, [this](const auto& /*offer*/, const auto& /*stop*/) {
    Reader reader(workspace_);
    StatusReply reply = ask(reader, StatusRequest{});
    changes_by_itself_ =
        std::ranges::any_of(reply.experiments,
                            [](const auto& one) { return one.counts[TrialState::running] > 0; }) ||
        std::ranges::any_of(reply.clouds, [](const CloudBill& bill) { return bill.instances > 0; });
    return reply;
  });
}

std::shared_ptr<const std::vector<Layout>> Mirror::layouts(const std::string& experiment) {
  const auto load = [this, experiment](const auto& /*offer*/, const auto& /*stop*/) {
    Reader reader(workspace_);
    std::vector<Layout> steps;
    while (steps.empty() || steps.size() < steps.back().steps) {
      steps.push_back(ask(reader, ResultsRequest{experiment, steps.size(), INT64_MAX}).layout);
    }
    return steps;
  };
  return latest(*layouts_.at(experiment), load);
}

std::shared_ptr<const TrialTable> Mirror::table(const std::string& experiment, std::size_t step) {
  constexpr std::size_t many_trials = 1000;
  const auto load = [this, experiment, step](const auto& offer, const std::stop_token& stop) {
    Reader reader(workspace_);
    ResultSet set;
    ResultsRequest request{experiment, step};
    while (!stop.stop_requested()) {
      ResultsReply page = ask(reader, request);
      set.layout = std::move(page.layout);
      if (page.trials.empty()) {
        break;
      }
      request.after_position = page.trials.back().position;
      for (TrialRow& row : page.trials) {
        Params params = shown_params(std::exchange(row.params, {}));
        set.results.push_back({std::move(row), std::move(params)});
      }
      if (set.results.size() == page.trials.size() && page.trials.size() >= many_trials) {
        offer(TrialTable(set, /*is_whole=*/false));
      }
    }
    add_running_time(reader, set);
    return TrialTable(std::move(set), /*is_whole=*/true);
  };
  return latest(*tables_.at({experiment, step}), load);
}

/// The store counts only the attempts that have ended.
void Mirror::add_running_time(Reader& reader, ResultSet& set) {
  const auto runs = [](const TrialResult& one) { return one.row.state == TrialState::running; };
  if (std::ranges::none_of(set.results, runs)) {
    return;
  }
  const StatusReply now = ask(reader, StatusRequest{});
  std::map<TrialId, double> seconds;
  for (const LiveView& live : now.running) {
    seconds[live.attempt.trial] = to_seconds(std::max(wall_time() - live.since, 0ms));
  }
  for (TrialResult& result : set.results) {
    result.row.seconds += runs(result) ? seconds[result.row.trial] : 0;
  }
}

/// To an attempt, being pruned is being stopped. Only its trial's state tells them apart.
std::set<AttemptId> Mirror::find_pruned(Reader& reader, const std::vector<AttemptEntry>& page) {
  std::map<TrialId, AttemptId> last_stopped;
  for (const AttemptEntry& entry : page) {
    if (entry.ended && entry.cause == Cause::stop) {
      last_stopped[entry.attempt.trial] = entry.attempt;
    }
  }
  StatesRequest request;
  for (const auto& [trial, attempt] : last_stopped) {
    request.trials.push_back(trial);
  }
  const StatesReply reply = last_stopped.empty() ? StatesReply{} : ask(reader, request);
  std::set<AttemptId> pruned;
  for (std::size_t place = 0; place < reply.states.size(); ++place) {
    if (reply.states[place] == TrialState::pruned) {
      pruned.insert(last_stopped.at(request.trials.at(place)));
    }
  }
  return pruned;
}

std::shared_ptr<const AttemptHistory> Mirror::attempts() {
  return latest(attempts_, [this](const auto& /*offer*/, const std::stop_token& stop) {
    Reader reader(workspace_);
    AttemptHistory history;
    for (AttemptsRequest request; !stop.stop_requested();
         request.after = history.attempts.back().attempt) {
      AttemptsReply page = ask(reader, request);
      if (page.attempts.empty()) {
        break;
      }
      history.pruned.merge(find_pruned(reader, page.attempts));
      std::ranges::move(page.attempts, std::back_inserter(history.attempts));
    }
    return history;
  });
}

std::shared_ptr<const TrialReply> Mirror::trial(const std::string& prefix) {
  return latest(*trials_.at(prefix), [this, prefix](const auto& /*offer*/, const auto& /*stop*/) {
    Reader reader(workspace_);
    return ask(reader, TrialRequest{prefix});
  });
}

fs::file_time_type Mirror::last_change_of_owners() const {
  std::error_code absent;
  return fs::last_write_time(workspace_.owners(), absent);
}

/// Only an owner changes the store, and each one leaves files in `owners/`.
void Mirror::note_other_owners() {
  const fs::file_time_type changed = last_change_of_owners();
  const bool has_owner = find_owner(workspace_).has_value();
  if (has_owner || had_owner_ || changed != owners_changed_) {
    ++version_;
  }
  had_owner_ = has_owner;
  owners_changed_ = changed;
}

std::int64_t Mirror::look_for_changes() {
  // Whoever is reading now has just looked.
  if (const std::unique_lock lock(reading_, std::try_to_lock); lock) {
    note_other_owners();
  }
  return version_ += changes_by_itself_ ? 1 : 0;
}

}  // namespace sweepq::web

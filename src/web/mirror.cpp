#include "web/mirror.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "client/fetch.h"
#include "store/ownership.h"

namespace sweepq::web {

/// Our own reading leaves traces of an owner too, which must not pass for a change.
class Mirror::QuietReader {
 public:
  explicit QuietReader(Mirror& mirror) : mirror_(mirror), reader_(mirror.workspace_) {}

  template <class Specific>
  Specific::Reply ask(const Specific& request) {
    const std::scoped_lock lock(mirror_.reading_);
    mirror_.note_other_owners();
    typename Specific::Reply reply = reader_.ask(request);
    mirror_.owners_changed_ = mirror_.last_change_of_owners();
    return reply;
  }

 private:
  Mirror& mirror_;
  Reader reader_;
};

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
    StatusReply reply = QuietReader(*this).ask(StatusRequest{});
    changes_by_itself_ =
        std::ranges::any_of(reply.experiments,
                            [](const auto& one) { return one.counts[TrialState::running] > 0; }) ||
        std::ranges::any_of(reply.clouds, [](const CloudBill& bill) { return bill.instances > 0; });
    return reply;
  });
}

std::shared_ptr<const std::vector<Layout>> Mirror::layouts(const std::string& experiment) {
  const auto load = [this, experiment](const auto& /*offer*/, const auto& /*stop*/) {
    QuietReader reader(*this);
    return fetch_layouts(reader, experiment);
  };
  return latest(*layouts_.at(experiment), load);
}

std::shared_ptr<const TrialTable> Mirror::table(const std::string& experiment, std::size_t step) {
  constexpr std::size_t many_trials = 1000;
  const auto load = [this, experiment, step](const auto& offer, const std::stop_token& stop) {
    QuietReader reader(*this);
    ResultSet set;
    for (bool is_first = true; !stop.stop_requested() && fetch_page(reader, experiment, step, set);
         is_first = false) {
      if (is_first && set.results.size() >= many_trials) {
        offer(TrialTable(set, /*is_whole=*/false));
      }
    }
    add_running_time(reader, set);
    return TrialTable(std::move(set), /*is_whole=*/true);
  };
  return latest(*tables_.at({experiment, step}), load);
}

/// The store counts only the attempts that have ended.
void Mirror::add_running_time(QuietReader& reader, ResultSet& set) {
  const auto runs = [](const TrialResult& one) { return one.row.state == TrialState::running; };
  if (std::ranges::none_of(set.results, runs)) {
    return;
  }
  const StatusReply now = reader.ask(StatusRequest{});
  std::map<TrialId, double> seconds;
  for (const LiveView& live : now.running) {
    seconds[live.attempt.trial] = to_seconds(std::max(wall_time() - live.since, 0ms));
  }
  for (TrialResult& result : set.results) {
    result.row.seconds += runs(result) ? seconds[result.row.trial] : 0;
  }
}

/// To an attempt, being pruned is being stopped. Only its trial's state tells them apart.
std::set<AttemptId> Mirror::find_pruned(QuietReader& reader,
                                        const std::vector<AttemptEntry>& page) {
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
  const StatesReply reply = last_stopped.empty() ? StatesReply{} : reader.ask(request);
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
    QuietReader reader(*this);
    AttemptHistory history;
    for (AttemptsRequest request; !stop.stop_requested();
         request.after = history.attempts.back().attempt) {
      AttemptsReply page = reader.ask(request);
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
    return QuietReader(*this).ask(TrialRequest{prefix});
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

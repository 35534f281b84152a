#include "web/mirror.h"

#include <algorithm>
#include <iterator>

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
    return TrialTable(std::move(set), /*is_whole=*/true);
  };
  return latest(*tables_.at({experiment, step}), load);
}

std::shared_ptr<const std::vector<AttemptEntry>> Mirror::attempts() {
  return latest(attempts_, [this](const auto& /*offer*/, const std::stop_token& stop) {
    Reader reader(workspace_);
    std::vector<AttemptEntry> all;
    for (AttemptsRequest request; !stop.stop_requested(); request.after = all.back().attempt) {
      AttemptsReply page = ask(reader, request);
      if (page.attempts.empty()) {
        break;
      }
      std::ranges::move(page.attempts, std::back_inserter(all));
    }
    return all;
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

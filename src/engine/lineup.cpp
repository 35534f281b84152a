#include "engine/lineup.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "base/units.h"
#include "engine/upstream.h"
#include "search/adviser.h"
#include "search/trials.h"
#include "spec/identity.h"
#include "spec/invocation.h"
#include "spec/links.h"

namespace sweepq {
namespace {

using Editions = std::map<std::string, std::string>;

bool is_input(const Param& entry) {
  return entry.name.starts_with(input_name(""));
}

class LineupMaker {
 public:
  LineupMaker(const StepView& view, const Circumstances& circumstances, LineupFiles& files)
      : view_(view),
        step_(*view.step),
        circumstances_(circumstances),
        files_(files),
        heritage_(heritage_of_needs(step_, circumstances.earlier)) {
    for (const Member& member : view.members) {
      members_.emplace(member.id, &member);
    }
  }

  Lineup make() {
    if (step_.links && step_.links->for_each) {
      add_for_each(*step_.links->for_each);
    } else if (!step_.search.is_adaptive()) {
      add_all(heritage_);
    } else if (heritage_.withheld) {
      add({trial_id(step_, {})}, heritage_);  // Stands for the whole search.
    } else {
      add_known_points();
    }
    if (!heritage_.withheld) {
      set_basis();
      if (step_.is_steered()) {
        steer();
      }
    }
    lineup_.is_final = !may_grow_ && std::ranges::count(lineup_.entries, TrialState::waiting,
                                                        &LineupEntry::withheld) == 0;
    return std::move(lineup_);
  }

 private:
  LineupEntry entry_for(const PlannedTrial& trial, const Heritage& heritage) {
    LineupEntry entry{trial.id, heritage.borrowed, heritage.origin, heritage.withheld,
                      heritage.note};
    entry.params.insert(entry.params.end(), trial.params.begin(), trial.params.end());
    try {
      if (!entry.withheld && step_.links) {
        check_trial(step_, entry.params);
        std::ranges::move(files_.fingerprints(entry.params), std::back_inserter(entry.origin));
      }
    } catch (const Error& error) {
      entry.withheld = TrialState::failed;
      entry.note = error.what();
    }
    entry.id = trial_id(trial.id, entry.origin);
    return entry;
  }

  void add(const PlannedTrial& trial, const Heritage& heritage) {
    lineup_.entries.push_back(entry_for(trial, heritage));
  }

  void add_all(const Heritage& heritage) {
    for_each_trial(step_, [&](const PlannedTrial& trial) { add(trial, heritage); });
  }

  /// The entry's trial, unless that is unknown or stale.
  const Member* member_for(const LineupEntry& entry) const {
    const auto found = members_.find(entry.id);
    return found != members_.end() && found->second->origin == entry.origin ? found->second
                                                                            : nullptr;
  }

  /// As it will be once the entry is in the store.
  TrialState state_of(const LineupEntry& entry) const {
    const Member* member = member_for(entry);
    if (entry.withheld || member == nullptr) {
      return entry.withheld.value_or(TrialState::waiting);
    }
    if (member->is_provisional) {
      return is_success(member->outcome) ? member->outcome : TrialState::waiting;
    }
    return member->state;
  }

  void set_basis() {
    Params& basis = lineup_.basis;
    basis = step_.identity_parts;
    std::ranges::copy_if(heritage_.origin, std::back_inserter(basis),
                         [](const Param& entry) { return !entry.name.ends_with(".dir"); });
    if (step_.links && !step_.links->lineage.empty()) {
      const std::string& parent = step_.links->lineage.front().step;
      basis.push_back({"each trial of the step " + parent,
                       {.text = to_hex(hash_params(circumstances_.earlier.at(parent).basis))}});
    }
    std::set<std::string> inputs;
    for (const LineupEntry& entry : lineup_.entries) {
      std::ranges::copy_if(entry.origin, std::back_inserter(basis), [&](const Param& part) {
        return is_input(part) && inputs.insert(part.name).second;
      });
    }
  }

  // for_each

  void add_for_each(const ForEach& for_each) {
    if (for_each.step.empty()) {
      add_items(heritage_, nullptr);
    } else {
      const StepView& source = circumstances_.earlier.at(for_each.step);
      may_grow_ = source.is_open;
      for (const Member& parent : source.members) {
        add_children_of(parent, for_each);
      }
    }
    if (lineup_.entries.empty() && !may_grow_ && for_each.glob) {
      lineup_.remark = fmt::format(
          "nothing that matches {} was ready, looking from {}", for_each.glob->source,
          for_each.step.empty() ? "the file's folder" : "{" + folder_link(for_each.step) + "}");
    }
  }

  void add_children_of(const Member& parent, const ForEach& for_each) {
    const TrialState standing = standing_of(parent);
    Heritage heritage = with_parent(heritage_, step_, parent);
    if (for_each.glob && !heritage.withheld && !parent.is_provisional && parent.began) {
      add_items(heritage, &parent);
    }
    const auto hold_back = [&](TrialState state, std::string_view why) {
      heritage.withhold(state, fmt::format("it needs trial {} of the step '{}', which {}",
                                           short_name(parent.id), for_each.step, why));
      add_all(heritage);
    };
    if (is_pending(standing)) {
      hold_back(TrialState::waiting, for_each.glob ? "may write more" : "has not finished");
    } else if (!is_success(standing)) {
      hold_back(TrialState::skipped, "did not succeed");
    } else if (standing == TrialState::succeeded && (!for_each.glob || heritage.withheld)) {
      add_all(heritage);  // A pruned trial has left nothing that is worth the work.
    }
  }

  static Heritage with_item(Heritage heritage, const std::string& item,
                            const std::string& edition) {
    auto stamp = std::ranges::find(heritage.origin, stamp_name, &Param::name);
    if (stamp == heritage.origin.end()) {
      stamp = heritage.origin.insert(stamp, {std::string(stamp_name)});
    }
    stamp->value.text += "/" + edition;
    heritage.borrowed.push_back({std::string(item_name), {.text = item}});
    heritage.origin.push_back({"the " + std::string(item_name), {.text = item}});
    return heritage;
  }

  void add_items(const Heritage& heritage, const Member* parent) {
    if (heritage.withheld) {
      add_all(heritage);
      return;
    }
    const bool is_settled = parent == nullptr || !is_pending(parent->state);
    const Editions items = files_.ready_items(heritage.borrowed, heritage.origin, is_settled);
    for (const auto& [item, edition] : items) {
      add_all(with_item(heritage, item, edition));
    }
    // Scripts delete old checkpoints, and what was learnt from those still counts.
    for (const auto& [item, edition] : earlier_items_of(parent)) {
      if (!items.contains(item)) {
        add_vanished(with_item(heritage, item, edition));
      }
    }
  }

  const Editions& earlier_items_of(const Member* parent) {
    const std::string link = folder_link(step_.links->for_each.value().step);
    if (earlier_items_.empty()) {
      for (const Member& member : view_.members) {
        const Value* source = find_value(member.origin, link);
        const Value* stamp = find_value(member.origin, stamp_name);
        if (const Value* item = find_value(member.params, item_name);
            item != nullptr && stamp != nullptr) {
          earlier_items_[source == nullptr ? "" : source->text].emplace(
              item->text, split(stamp->text, '/').back());
        }
      }
    }
    return earlier_items_[parent == nullptr ? "" : to_string(parent->id)];
  }

  void add_vanished(const Heritage& heritage) {
    for_each_trial(step_, [&](const PlannedTrial& trial) {
      LineupEntry entry = entry_for(trial, heritage);
      const Member* member = member_for(entry);
      if (member != nullptr && (!member->is_provisional || is_success(member->outcome))) {
        lineup_.entries.push_back(std::move(entry));
      }
    });
  }

  // Searches

  void add_point(const Params& point) {
    for (const PlannedTrial& trial : trials_of_point(step_, point)) {
      add(trial, heritage_);
    }
  }

  /// Those that this very step has tried, and that still lie in its space.
  void add_known_points() {
    std::unordered_set<std::uint64_t> points;
    for (const Member& member : view_.members) {
      const Params params = own_params(step_, member.params);
      const Params point = point_of_trial(step_, params);
      if ((points.size() < step_.search.trials.value_or(countless) || is_success(member.outcome)) &&
          !points.contains(hash_params(point)) && lies_in_space(step_, point) &&
          member_for(entry_for({trial_id(step_, params), params}, heritage_)) == &member) {
        points.insert(hash_params(point));
        add_point(point);
      }
    }
  }

  /// A point's trials stand next to each other.
  std::vector<Observation> observe() const {
    std::vector<Observation> history;
    std::vector<const Member*> seeds;
    for (const LineupEntry& entry : lineup_.entries) {
      Params point = point_of_trial(step_, own_params(step_, entry.params));
      if (history.empty() || history.back().point != point) {
        history.push_back({std::move(point), Observation::State::done});
        seeds.clear();
      }
      Observation& seen = history.back();
      if (const TrialState state = state_of(entry); is_success(state)) {
        seeds.push_back(member_for(entry));
        seen.loss = step_.objective ? mean_loss(step_, seeds).value_or(NAN) : NAN;
      } else if (seen.state != Observation::State::failed) {
        seen.state = is_pending(state) ? Observation::State::pending : Observation::State::failed;
      }
    }
    return history;
  }

  void steer() {
    const Search& search = step_.search;
    const std::vector<Observation> history = observe();
    const bool is_same_search = describe_changes(view_.basis, lineup_.basis).empty();
    const bool is_complete =
        !search.is_adaptive() || history.size() >= search.trials.value_or(countless);
    if (is_complete && count_pending() == 0) {
      return;
    }
    if (search.time_limit && is_same_search && circumstances_.time_used >= *search.time_limit) {
      end_early(fmt::format("the search used up its time_limit of {}",
                            format_duration(*search.time_limit)));
      lineup_.cancels = true;
    } else if (has_reached_target(history)) {
      end_early(fmt::format("the search reached its target of {}", search.target.value()));
    } else {
      if (!is_complete && !view_.is_cut_short) {
        choose_more(history);
      } else if (search.target && !search.is_adaptive()) {
        hold_back_the_rest();
      }
      may_grow_ = may_grow_ || ((search.time_limit || search.target) && count_pending() > 0);
    }
  }

  std::int64_t count_pending() const {
    return std::ranges::count_if(
        lineup_.entries, [this](const LineupEntry& entry) { return is_pending(state_of(entry)); });
  }

  bool has_reached_target(const std::vector<Observation>& history) const {
    const std::optional<double>& target = step_.search.target;
    return target && std::ranges::any_of(history, [&](const Observation& seen) {
             return seen.state == Observation::State::done &&
                    seen.loss <= (step_.objective.value().maximize ? -*target : *target);
           });
  }

  /// Trials that never started were not needed, so they count as neither stopped nor failed.
  void end_early(std::string remark) {
    lineup_.remark = std::move(remark);
    std::erase_if(lineup_.entries, [this](const LineupEntry& entry) {
      const Member* member = member_for(entry);
      const TrialState state = state_of(entry);
      return state == TrialState::queued ||
             (state == TrialState::waiting &&
              (member == nullptr || member->is_provisional || !member->began));
    });
  }

  /// How many more trials could start about now.
  std::int64_t count_places() const {
    const std::int64_t pending = count_pending();
    const auto running = std::ranges::count_if(lineup_.entries, [this](const LineupEntry& entry) {
      return state_of(entry) == TrialState::running;
    });
    return std::min(circumstances_.room - (pending - running),
                    step_.max_parallel.value_or(INT_MAX) - pending);
  }

  /// A trial that is already waiting would take the place of the one that reaches the target.
  void hold_back_the_rest() {
    std::vector<LineupEntry> rest;
    std::vector<LineupEntry>& entries = lineup_.entries;
    for (LineupEntry& entry : std::exchange(entries, {})) {
      const Member* member = member_for(entry);
      const bool is_new =
          state_of(entry) == TrialState::waiting && (member == nullptr || member->is_provisional);
      (is_new ? rest : entries).push_back(std::move(entry));
    }
    if (!view_.is_cut_short) {
      const std::int64_t taken = std::clamp<std::int64_t>(count_places(), 0, std::ssize(rest));
      std::move(rest.begin(), rest.begin() + taken, std::back_inserter(entries));
      lineup_.to_come = std::ssize(rest) - taken;
      may_grow_ = lineup_.to_come > 0;
    }
  }

  void choose_more(const std::vector<Observation>& history) {
    const std::int64_t seeds = step_.seeds.value_or(1);
    const std::int64_t places = count_places();
    const auto left =
        static_cast<std::int64_t>(step_.search.trials.value_or(INT64_MAX)) - std::ssize(history);
    const auto wanted =
        static_cast<int>(std::clamp<std::int64_t>((places + seeds - 1) / seeds, 0, left));
    const std::vector<Params> points =
        wanted == 0 ? std::vector<Params>{} : suggest(step_, history, wanted);
    std::ranges::for_each(points, [this](const Params& point) { add_point(point); });

    const bool lacks_input =
        std::ranges::count(lineup_.entries, TrialState::failed, &LineupEntry::withheld) > 0;
    if (std::ssize(points) < wanted) {
      lineup_.remark = "the search has tried every point of its space";
    } else if (wanted < left && !lacks_input) {
      may_grow_ = true;
      lineup_.to_come = step_.search.trials ? (left - wanted) * seeds : 0;
    }
  }

  const StepView& view_;
  const Step& step_;
  const Circumstances& circumstances_;
  LineupFiles& files_;
  Heritage heritage_;
  std::unordered_map<TrialId, const Member*> members_;
  /// By the id of the trial that wrote them.
  std::map<std::string, Editions> earlier_items_;
  bool may_grow_ = false;
  Lineup lineup_;
};

}  // namespace

Lineup line_up(const StepView& view, const Circumstances& circumstances, LineupFiles& files) {
  return LineupMaker(view, circumstances, files).make();
}

std::string describe_changes(const Params& old_basis, const Params& new_basis) {
  std::vector<std::string> changed;
  const auto compare = [&](const Param& part, const Params& others) {
    const Value* other = find_value(others, part.name);
    // Inputs come and go with the values that name them.
    const bool differs = other == nullptr ? !is_input(part) : *other != part.value;
    const std::string name =
        part.name.find(' ') == std::string::npos ? "`" + part.name + "`" : part.name;
    if (differs && part.name != stamp_name && std::ranges::count(changed, name) == 0) {
      changed.push_back(name);
    }
  };
  if (old_basis.empty()) {
    return {};
  }
  std::ranges::for_each(new_basis, [&](const Param& part) { compare(part, old_basis); });
  std::ranges::for_each(old_basis, [&](const Param& part) { compare(part, new_basis); });
  if (!changed.empty()) {
    return join(changed, " and ") + " changed";
  }
  const Value* old_stamp = find_value(old_basis, stamp_name);
  const Value* new_stamp = find_value(new_basis, stamp_name);
  const bool has_rerun = old_stamp != nullptr && new_stamp != nullptr && *old_stamp != *new_stamp;
  return has_rerun ? "a step that it needs ran again" : "";
}

}  // namespace sweepq

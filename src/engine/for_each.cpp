#include "engine/for_each.h"

#include <algorithm>
#include <map>
#include <string>

#include <fmt/format.h>

#include "base/text.h"
#include "spec/identity.h"
#include "spec/links.h"

namespace sweepq {
namespace {

using Editions = std::map<std::string, std::string>;

Heritage with_item(Heritage heritage, const std::string& item, const std::string& edition) {
  auto stamp = std::ranges::find(heritage.origin, stamp_name, &Param::name);
  if (stamp == heritage.origin.end()) {
    stamp = heritage.origin.insert(stamp, {std::string(stamp_name)});
  }
  stamp->value.text += "/" + edition;
  heritage.borrowed.push_back({std::string(item_name), {.text = item}});
  heritage.origin.push_back({"the " + std::string(item_name), {.text = item}});
  return heritage;
}

class ForEachAdder {
 public:
  explicit ForEachAdder(LineupDraft& draft)
      : draft_(draft), for_each_(draft.step.links->for_each.value()) {}

  void add() {
    if (for_each_.step.empty()) {
      add_items(draft_.from_needs, nullptr);
    } else {
      const StepView& source = draft_.circumstances.earlier.at(for_each_.step);
      draft_.may_grow = source.is_open;
      for (const Member& parent : source.members) {
        add_children_of(parent);
      }
    }
    if (draft_.lineup.entries.empty() && !draft_.may_grow && for_each_.glob) {
      draft_.lineup.remark = fmt::format(
          "nothing that matches {} was ready, looking from {}", for_each_.glob->source,
          for_each_.step.empty() ? "the file's folder" : "{" + folder_link(for_each_.step) + "}");
    }
  }

 private:
  void add_children_of(const Member& parent) {
    const TrialState standing = standing_of(parent);
    Heritage heritage = with_parent(draft_.from_needs, draft_.step, parent);
    if (for_each_.glob && !heritage.withheld && !parent.is_provisional && parent.began) {
      add_items(heritage, &parent);
    }
    const auto hold_back = [&](TrialState state, std::string_view why) {
      heritage.withhold(state, fmt::format("it needs trial {} of the step '{}', which {}",
                                           short_name(parent.id), for_each_.step, why));
      draft_.add_all(heritage);
    };
    if (is_pending(standing)) {
      hold_back(TrialState::waiting, for_each_.glob ? "may write more" : "has not finished");
    } else if (!is_success(standing)) {
      hold_back(TrialState::skipped, "did not succeed");
    } else if (standing == TrialState::succeeded && (!for_each_.glob || heritage.withheld)) {
      draft_.add_all(heritage);  // A pruned trial has left nothing that is worth the work.
    }
  }

  void add_items(const Heritage& heritage, const Member* parent) {
    if (heritage.withheld) {
      draft_.add_all(heritage);
      return;
    }
    const bool is_settled = parent == nullptr || !is_pending(parent->state);
    const Editions items = draft_.files.ready_items(heritage.borrowed, heritage.origin, is_settled);
    for (const auto& [item, edition] : items) {
      draft_.add_all(with_item(heritage, item, edition));
    }
    // Scripts delete old checkpoints, and what was learnt from those still counts.
    for (const auto& [item, edition] : earlier_items_of(parent)) {
      if (!items.contains(item)) {
        add_vanished(with_item(heritage, item, edition));
      }
    }
  }

  const Editions& earlier_items_of(const Member* parent) {
    const std::string link = folder_link(for_each_.step);
    if (earlier_items_.empty()) {
      for (const Member& member : draft_.view.members) {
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
    for_each_trial(draft_.step, [&](const PlannedTrial& trial) {
      LineupEntry entry = draft_.entry_for(trial, heritage);
      const Member* member = draft_.member_for(entry);
      if (member != nullptr && (!member->is_provisional || is_success(member->outcome))) {
        draft_.lineup.entries.push_back(std::move(entry));
      }
    });
  }

  LineupDraft& draft_;
  const ForEach& for_each_;
  /// By the id of the trial that wrote them.
  std::map<std::string, Editions> earlier_items_;
};

}  // namespace

void add_for_each(LineupDraft& draft) {
  ForEachAdder(draft).add();
}

}  // namespace sweepq

#include "cli/preview.h"

#include <algorithm>
#include <climits>
#include <unordered_map>

#include "controller/client.h"
#include "controller/step_files.h"
#include "store/lineups.h"

namespace sweepq {
namespace {

using Visitor = std::function<void(const Proposal&, const Prospect&)>;

bool will_do(TrialState state, const Step& step) {
  return state == TrialState::succeeded || (state == TrialState::pruned && step.takes_pruned());
}

/// A batch at a time, so that a million trials need no more memory than a few thousand.
void visit_plain_step(const Proposal& proposal, bool afresh, const Visitor& visit) {
  constexpr std::size_t batch_size = 20000;
  const Step& step = proposal.work()->step();
  Reader reader(proposal.work()->workspace);
  std::vector<Prospect> batch;
  const auto visit_batch = [&] {
    StatesRequest request;
    std::ranges::transform(batch, std::back_inserter(request.trials), &Prospect::id);
    const StatesReply reply = reader.ask(request);
    for (std::size_t index = 0; index < batch.size(); ++index) {
      batch[index].is_done =
          !afresh && will_do(reply.states[index].value_or(TrialState::waiting), step);
      visit(proposal, batch[index]);
    }
    batch.clear();
  };
  for_each_entry(step, [&](const PlannedTrial& trial) {
    batch.push_back({.id = trial.id, .params = trial.params, .is_repeat = trial.is_repeat});
    if (batch.size() == batch_size) {
      visit_batch();
    }
  });
  visit_batch();
}

/// Works out each step's lineup as the controller would, with all that has yet to run as waiting.
class Rehearsal {
 public:
  Rehearsal(const Workspace& workspace, bool force) : reader_(workspace), force_(force) {}

  void visit_step(const Proposal& proposal, const Visitor& visit) {
    const Step& step = proposal.work()->step();
    const bool afresh = force_ || !step.reuse;
    const StepView before = afresh ? StepView{&step} : stored_view(*proposal.work());
    const Lineup lineup = rehearse(proposal, before);
    const std::unordered_map<TrialId, Member> known =
        afresh ? decltype(known){} : look_up(lineup, step);

    StepView view{.step = &step, .basis = lineup.basis};
    for (const LineupEntry& entry : lineup.entries) {
      const auto found = known.find(entry.id);
      const bool is_done = !entry.withheld && found != known.end() &&
                           found->second.origin == entry.origin &&
                           will_do(found->second.state, step);
      const bool is_example = step.search.is_adaptive() && found == known.end();
      view.members.push_back(is_done ? found->second
                                     : Member{entry.id, entry.params, entry.origin});
      visit(proposal, {.id = entry.id,
                       .params = entry.params,
                       .origin = entry.origin,
                       .is_done = is_done,
                       .is_provisional = is_example || (entry.withheld && !is_certain(step))});
    }
    view.is_open = !lineup.is_final;
    is_certain_[step.name] = is_certain(step);
    circumstances_.earlier[step.name] = std::move(view);
  }

 private:
  StepView stored_view(const Work& work) {
    StepView view{&work.step()};
    const MembersReply reply = reader_.ask(MembersRequest{work.experiment.name, work.step().name});
    for (const MemberRow& row : reply.members) {
      view.members.push_back(decode_member(row, work.step()));
      view.members.back().is_provisional = true;
    }
    view.basis = decode_params(reply.basis);
    circumstances_.time_used = reply.time_used;
    return view;
  }

  Lineup rehearse(const Proposal& proposal, const StepView& view) {
    // Each example takes a fit, once there are results to learn from.
    constexpr int most_examples = 1000;
    constexpr int few_examples = 10;
    Step unhindered = *view.step;
    unhindered.max_parallel.reset();
    const bool shows_all = view.members.empty() && unhindered.search.trials;
    const int examples = (shows_all ? most_examples : few_examples) * unhindered.seeds.value_or(1);
    circumstances_.room = unhindered.search.is_adaptive() ? examples : INT_MAX;
    StepFiles files(proposal.work());
    return line_up({.step = &unhindered, .members = view.members, .basis = view.basis},
                   circumstances_, files);
  }

  std::unordered_map<TrialId, Member> look_up(const Lineup& lineup, const Step& step) {
    MembersRequest request;
    std::ranges::transform(lineup.entries, std::back_inserter(request.trials), &LineupEntry::id);
    std::unordered_map<TrialId, Member> known;
    for (const MemberRow& row : reader_.ask(request).members) {
      known.emplace(row.trial, decode_member(row, step));
    }
    return known;
  }

  /// Whether its trials are the same whatever the results.
  bool is_certain(const Step& step) const {
    if (!step.links || step.is_steered()) {
      return !step.is_steered();
    }
    const Links& links = *step.links;
    const auto is_certain_step = [this](const Need& need) { return is_certain_.at(need.step); };
    const bool waits = !links.needs.empty() || links.for_each;
    return !links.has_glob() && (links.inputs.empty() || !waits) &&
           std::ranges::none_of(links.references, &Reference::is_to_best) &&
           std::ranges::all_of(links.needs, is_certain_step) &&
           std::ranges::all_of(links.lineage, is_certain_step);
  }

  Reader reader_;
  bool force_;
  Circumstances circumstances_;
  std::map<std::string, bool> is_certain_;
};

}  // namespace

void for_each_prospect(const std::vector<Proposal>& steps, bool force, const Visitor& visit) {
  const Work& first = *steps.at(0).work();
  if (steps.size() == 1 && !first.step().is_deferred()) {
    visit_plain_step(steps.front(), force || !first.step().reuse, visit);
    return;
  }
  Rehearsal rehearsal(first.workspace, force);
  for (const Proposal& step : steps) {
    rehearsal.visit_step(step, visit);
  }
}

}  // namespace sweepq

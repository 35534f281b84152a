#include "submit/preview.h"

#include <algorithm>
#include <climits>
#include <set>
#include <unordered_map>

#include "catalog/step_files.h"
#include "client/client.h"
#include "client/outlook.h"
#include "store/desired_trials.h"

namespace sweepq {
namespace {

using Visitor = std::function<void(const StepSubmission&, const PreviewedTrial&)>;

bool is_chosen_on_the_way(const Step& step) {
  return step.search.is_adaptive() || step.search.is_open_ended();
}

/// A batch at a time, so that a million trials need no more memory than a few thousand.
void visit_plain_step(const StepSubmission& submission, bool afresh, const Visitor& visit) {
  constexpr std::size_t batch_size = 20000;
  const Step& step = submission.context()->step();
  Reader reader(submission.context()->workspace);
  std::vector<PreviewedTrial> batch;
  const auto visit_batch = [&] {
    StatesRequest request;
    std::ranges::transform(batch, std::back_inserter(request.trials), &PreviewedTrial::id);
    const StatesReply reply = reader.ask(request);
    for (std::size_t index = 0; index < batch.size(); ++index) {
      batch[index].is_done =
          !afresh && is_result_for(reply.states[index].value_or(TrialState::waiting), step);
      visit(submission, batch[index]);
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

/// Works out each step's desired trials as the controller would, with all that has yet to run as
/// waiting.
class DryRunReconciler {
 public:
  DryRunReconciler(const Workspace& workspace, bool force) : reader_(workspace), force_(force) {}

  void visit_step(const StepSubmission& submission, const Visitor& visit) {
    const Step& step = submission.context()->step();
    const bool afresh = force_ || !step.reuse;
    const StepView before = afresh ? StepView{&step} : stored_view(*submission.context());
    const DesiredTrials desired = desired_trials_of(submission, before);
    const std::unordered_map<TrialId, Member> known =
        afresh ? decltype(known){} : look_up(desired, step);

    StepView view{.step = &step, .basis = desired.basis};
    for (const DesiredTrial& entry : desired.entries) {
      const auto found = known.find(entry.id);
      const bool is_done = !entry.withheld && entry.change != DesiredTrial::Change::resume &&
                           found != known.end() && found->second.origin == entry.origin &&
                           is_result_for(found->second.state, step);
      const bool is_example = is_chosen_on_the_way(step) && found == known.end();
      view.members.push_back(is_done ? found->second
                                     : Member{entry.id, entry.params, entry.origin});
      visit(submission, {.id = entry.id,
                         .params = entry.params,
                         .origin = entry.origin,
                         .is_done = is_done,
                         .is_provisional = is_example || (entry.withheld && !is_certain(step))});
    }
    view.is_open = !desired.is_final;
    is_certain_[step.name] = is_certain(step);
    circumstances_.earlier[step.name] = std::move(view);
  }

 private:
  StepView stored_view(const StepContext& context) {
    StepView view{&context.step()};
    const MembersReply reply =
        reader_.ask(MembersRequest{context.experiment.name, context.step().name});
    for (const MemberRow& row : reply.members) {
      view.members.push_back(decode_member(row, context.step()));
      view.members.back().is_provisional = true;
    }
    view.basis = decode_params(reply.basis);
    circumstances_.time_used = reply.time_used;
    return view;
  }

  DesiredTrials desired_trials_of(const StepSubmission& submission, const StepView& view) {
    // Each example takes a fit, once there are results to learn from.
    constexpr int most_examples = 1000;
    constexpr int few_examples = 10;
    Step unhindered = *view.step;
    unhindered.max_parallel.reset();
    const bool shows_all =
        view.members.empty() && unhindered.search.trials && !unhindered.follows_training();
    const int examples = (shows_all ? most_examples : few_examples) * unhindered.seeds.value_or(1);
    circumstances_.room = is_chosen_on_the_way(unhindered) ? examples : INT_MAX;
    circumstances_.experiment = submission.context()->experiment.name;
    StepFiles files(submission.context());
    return line_up({.step = &unhindered, .members = view.members, .basis = view.basis},
                   circumstances_, files);
  }

  std::unordered_map<TrialId, Member> look_up(const DesiredTrials& desired, const Step& step) {
    MembersRequest request;
    std::ranges::transform(desired.entries, std::back_inserter(request.trials), &DesiredTrial::id);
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

void for_each_previewed(const std::vector<StepSubmission>& steps, bool force,
                        const Visitor& visit) {
  const StepContext& first = *steps.at(0).context();
  if (steps.size() == 1 && !first.step().is_deferred()) {
    visit_plain_step(steps.front(), force || !first.step().reuse, visit);
    return;
  }
  DryRunReconciler reconciler(first.workspace, force);
  for (const StepSubmission& step : steps) {
    reconciler.visit_step(step, visit);
  }
}

std::vector<PendingStep> pending_steps(const std::vector<StepSubmission>& submissions, bool force,
                                       const Situation& situation) {
  struct Tally {
    Thinning waiting;
    std::int64_t listed = 0;
    Params example;
  };
  std::set<TrialId> running;
  for (const LiveView& live : situation.running) {
    running.insert(live.attempt.trial);
  }
  std::map<const StepSubmission*, Tally> tallies;
  for_each_previewed(submissions, force,
                     [&](const StepSubmission& submission, const PreviewedTrial& trial) {
                       Tally& tally = tallies[&submission];
                       if (tally.listed++ == 0) {
                         tally.example = trial.params;
                       }
                       if (!trial.is_done && !trial.is_repeat && !running.contains(trial.id)) {
                         tally.waiting.add(trial.id, [&] { return encode_params(trial.params); });
                       }
                     });
  std::vector<PendingStep> steps;
  for (const StepSubmission& submission : submissions) {
    const StepContext& context = *submission.context();
    Tally& tally = tallies[&submission];
    StepOutlook outlook{.id = -1 - std::ssize(steps),  // The store's are positive.
                        .definition = {.document = encode_definition(submission.definition())},
                        .waiting = tally.waiting.take(),
                        .example = encode_params(tally.example)};
    if (const Search& search = context.step().search; search.is_adaptive() && search.trials) {
      const auto all = static_cast<std::int64_t>(*search.trials) * context.step().seeds.value_or(1);
      outlook.to_come = std::max<std::int64_t>(all - tally.listed, 0);
    }
    StepOnTargets on_targets =
        read_on_targets(context.workspace, outlook.definition, context.variables);
    steps.push_back({std::move(outlook), std::move(on_targets)});
  }
  return steps;
}

}  // namespace sweepq

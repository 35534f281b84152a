#include "forecast/prediction.h"

#include <algorithm>

#include "engine/trial_kind.h"
#include "forecast/memory_sizes.h"
#include "forecast/sim_targets.h"
#include "forecast/speed_file.h"
#include "forecast/teams.h"
#include "sim/rentals.h"
#include "sim/scenario.h"
#include "spec/links.h"

namespace sweepq {
namespace {

const Experiment& experiment_of(const PendingStep& step) {
  return step.on_targets.front()->context->experiment;
}

std::int64_t largest_gpu_mib(const KnownTarget& target) {
  std::int64_t largest = 0;
  for (const auto& [name, host] : target.hosts) {
    for (const Gpu& gpu : host.gpus) {
      largest = std::max(largest, gpu.memory_mib.value_or(0));
    }
  }
  return largest;
}

/// Turns a step's samples and running trials into batches.
class Loader {
 public:
  Loader(const PendingStep& pending, const Situation& situation,
         const policy::SpeedEstimates& speeds)
      : pending_(pending),
        experiment_(experiment_of(pending)),
        situation_(situation),
        speeds_(speeds) {}

  /// Nothing if it cannot be told how long its trials take.
  std::optional<std::vector<sim::TrialBatch>> batches() const {
    std::vector<sim::TrialBatch> batches;
    try {
      for (const LiveView& live : situation_.running) {
        if (live.experiment == experiment_.name &&
            live.step == pending_.on_targets.front()->step_shown) {
          batches.push_back(running_batch(live));
        }
      }
      const StepOutlook& outlook = pending_.outlook;
      for (const TrialSample& sample : outlook.waiting) {
        batches.push_back(batch_of(sample, pending_.on_targets));
      }
      if (outlook.to_come > 0) {
        const std::string params = outlook.example.empty() ? "{}" : outlook.example;
        batches.push_back(
            batch_of({.params = params, .trials = outlook.to_come}, pending_.on_targets));
      }
    } catch (const Error&) {
      return std::nullopt;
    }
    return batches;
  }

 private:
  /// Throws if its speed or its length is unknown, or its resources depend on a value to come.
  sim::TrialBatch batch_of(const TrialSample& sample, const StepOnTargets& on_targets) const {
    const Params params = decode_params(sample.params);
    sim::TrialBatch batch{.ticket = {.experiment = ExperimentId{pending_.outlook.id}},
                          .trials = sample.trials};
    give_targets(batch.ticket, on_targets, params);
    if (!batch.ticket.constraints) {
      throw Error("it suits none of its targets");
    }
    batch.ticket.wait_list = wait_list_of(experiment_.step.target, batch.ticket.resources);
    const policy::TrialKind kind = kind_of(experiment_, params, batch.ticket.resources);
    batch.kind = speeds_.pooled(kind);
    if (batch.ticket.resources.measures_gpu_memory) {
      size_by_peak(batch.ticket, speeds_.peak_gpu_memory_mib(kind).value_or(0));
    }
    std::optional<double> steps = total_steps(experiment_.step, params);
    if (!steps) {
      steps = speeds_.steps(kind);
    }
    if (!steps || !is_measured(batch.kind)) {
      throw Error("it has not been measured");
    }
    batch.steps = std::max(*steps - sample.progress, 0.0);
    return batch;
  }

  /// It keeps to whole GPUs if none would hold that much.
  void size_by_peak(Ticket& ticket, std::int64_t peak_mib) const {
    const std::int64_t mib = with_headroom(peak_mib);
    for (Destination& there : ticket.targets) {
      const auto known = situation_.targets.find(there.constraints->target);
      if (known != situation_.targets.end() && largest_gpu_mib(known->second) >= mib) {
        there.resources.gpu_memory_mib = mib;
      }
    }
    ticket.resources = ticket.targets.front().resources;
  }

  /// If one kind of a family has been, all can be estimated.
  bool is_measured(const policy::TrialKind& kind) const {
    has_measurement_ = has_measurement_ || speeds_.rate(kind, "") || speeds_.sharing_rate(kind, "");
    return has_measurement_;
  }

  sim::TrialBatch running_batch(const LiveView& live) const {
    TrialSample sample{.params = live.params};
    sim::Underway underway{live.placement};
    if (const std::optional<TrialProgress> progress_made =
            progress_in(live.metrics, experiment_.step)) {
      sample.progress = progress_made->done;
      underway.has_started_up = true;
    } else {
      underway.unreported_seconds = to_seconds(std::max(situation_.now - live.since, 0ms));
    }
    sim::TrialBatch batch =
        batch_of(sample, pending_.earlier.empty() ? pending_.on_targets : pending_.earlier);
    for (const SharedTicket& there : on_each_target(std::make_shared<Ticket>(batch.ticket))) {
      if (!batch.underway && is_at(live.placement, *there)) {
        batch.ticket = *there;
        batch.underway = underway;
      }
    }
    return batch;
  }

  bool is_at(const Placement& placement, const Ticket& ticket) const {
    if (placement.host.empty()) {
      return step_on_target_of(ticket).context->step().traits.is_queue();
    }
    const auto known = situation_.targets.find(ticket.constraints->target);
    return known != situation_.targets.end() && known->second.hosts.contains(placement.host);
  }

  const PendingStep& pending_;
  const Experiment& experiment_;
  const Situation& situation_;
  const policy::SpeedEstimates& speeds_;
  mutable bool has_measurement_ = false;
};

/// Those that it waits for as a whole, of the steps that are foreseen.
std::vector<ExperimentId> needs_of(const Experiment& experiment, const Situation& situation,
                                   const sim::Scenario& scenario) {
  std::vector<ExperimentId> needs;
  for (const PendingStep& other : situation.steps) {
    const ExperimentId id{other.outlook.id};
    const Experiment& earlier = experiment_of(other);
    const std::shared_ptr<const Links>& links = experiment.step.links;
    const bool is_needed = links && earlier.name == experiment.name &&
                           (std::ranges::count(links->needs, earlier.step.name, &Need::step) > 0 ||
                            links->stems_from(earlier.step.name));
    const bool is_foreseen = std::ranges::any_of(
        scenario.steps, [id](const sim::StepLoad& load) { return load.settings.experiment == id; });
    if (is_needed && is_foreseen) {
      needs.push_back(id);
    }
  }
  return needs;
}

bool is_open_ended(const Step& step) {
  return step.search.is_open_ended() || (step.links && step.links->has_glob());
}

std::vector<std::string> caveats_of(const Step& step) {
  std::vector<std::string> caveats;
  if (step.prune) {
    caveats.emplace_back("no trial is taken to be pruned, so it may well end sooner");
  }
  if (step.search.method == Search::Method::automatic) {
    caveats.emplace_back("no trial is taken to be paused or pruned, so it may end much sooner");
  }
  if (step.search.budget) {
    caveats.emplace_back("the search's budget is left out of account");
  }
  if (step.search.is_adaptive()) {
    caveats.emplace_back(
        "the points that the search has yet to pick are taken to be like its others");
  }
  if (step.search.time_limit || step.search.target) {
    caveats.emplace_back("the search's time_limit or target is left out of account");
  }
  if (step.links && step.links->for_each) {
    caveats.emplace_back("a step with for_each counts the trials that are known of so far");
  }
  if (step.has_start_condition()) {
    caveats.emplace_back("start conditions are taken to hold");
  }
  return caveats;
}

std::vector<std::string> caveats_of(const std::vector<sim::TrialBatch>& batches,
                                    const policy::SpeedEstimates& speeds) {
  const auto is_timed = [&](const sim::TrialBatch& batch) { return speeds.has_timed(batch.kind); };
  if (std::ranges::all_of(batches, is_timed)) {
    return {};
  }
  return {
      "some kinds of trial have not been timed. They are taken to be like the others, and may "
      "lie far outside the range"};
}

void add_caveats(std::vector<std::string>& caveats, const std::vector<std::string>& more) {
  std::ranges::copy_if(more, std::back_inserter(caveats), [&](const std::string& caveat) {
    return std::ranges::count(caveats, caveat) == 0;
  });
}

/// As the user calls them, by the engine's names.
std::map<std::string, std::string> names_of_targets(const Situation& situation) {
  std::map<std::string, std::string> names;
  for (const PendingStep& step : situation.steps) {
    for (const StepOnTargets* on_targets : {&step.earlier, &step.on_targets}) {
      for (const std::shared_ptr<const StepOnTarget>& step_on_target : *on_targets) {
        names[step_on_target->target] = step_on_target->context->step().target;
      }
    }
  }
  return names;
}

sim::Scenario make_scenario(const Situation& situation, const Workspace& workspace,
                            Prediction& prediction) {
  sim::Scenario scenario{.now = situation.now,
                         .speeds = policy::SpeedEstimates(read_speeds(workspace)),
                         .pools = situation.config.pools};
  if (const std::optional<PolicyRules>& rules = situation.config.policy) {
    scenario.policy = policy::policy_named(rules->name, rules->where);
    scenario.round = rules->round;
    scenario.teams = entities_of(rules->teams);
  }
  for (const PendingStep& pending : situation.steps) {
    const Experiment& experiment = experiment_of(pending);
    const Step& step = experiment.step;
    ExperimentPrediction& predicted = prediction.experiments[experiment.name];
    if (const std::optional<TimePoint> deadline = step.scheduling.deadline) {
      predicted.deadline = std::min(predicted.deadline.value_or(*deadline), *deadline);
    }
    add_caveats(predicted.caveats, caveats_of(step));
    predicted.is_open_ended = predicted.is_open_ended || is_open_ended(step);
    for (const StepOnTargets* on_targets : {&pending.earlier, &pending.on_targets}) {
      for (const std::shared_ptr<const StepOnTarget>& step_on_target : *on_targets) {
        const TargetModel model =
            model_target(*step_on_target, situation.targets, situation.config);
        scenario.sim_targets[step_on_target->target] = model.sim_target;
        if (on_targets == &pending.on_targets) {
          add_caveats(predicted.caveats, model.caveats);
        }
      }
    }
    if (auto batches = Loader(pending, situation, scenario.speeds).batches()) {
      add_caveats(predicted.caveats, caveats_of(*batches, scenario.speeds));
      scenario.steps.push_back(
          {.experiment = experiment.name,
           .settings = {ExperimentId{pending.outlook.id}, experiment.priority, step.max_parallel},
           .needs = needs_of(experiment, situation, scenario),
           .deadline = step.scheduling.deadline,
           .is_preemptible = step.scheduling.preemptible,
           .team = number_of_team(step.scheduling.team,
                                  situation.config.policy.value_or(PolicyRules{}).teams),
           .batches = std::move(*batches)});
    } else {
      predicted.unmeasured_steps.push_back(pending.on_targets.front()->step_shown);
    }
  }
  return scenario;
}

}  // namespace

Prediction predict(const Situation& situation, const Workspace& workspace) {
  Prediction prediction;
  sim::Scenario scenario = make_scenario(situation, workspace, prediction);
  sim::choose_rentals(scenario);
  const std::map<std::string, std::string> names = names_of_targets(situation);
  for (const sim::StepLoad& step : scenario.steps) {
    for (const auto& [target, hosts] : step.deadline ? step.rentals : decltype(step.rentals){}) {
      prediction.rentals.push_back({step.settings.experiment, target, hosts});
      int& most = prediction.experiments.at(step.experiment).rented[names.at(target)];
      most = std::max(most, hosts);
    }
  }
  for (const auto& [name, forecast] : sim::forecast(scenario)) {
    ExperimentPrediction& predicted = prediction.experiments.at(name);
    predicted.forecast = forecast;
    if (predicted.forecast) {
      predicted.forecast->is_partial =
          predicted.is_open_ended || !predicted.unmeasured_steps.empty();
    } else {
      predicted.caveats.emplace_back(
          "some trials would never start: no place that is known has room for them, or the "
          "budget runs out first");
    }
  }
  return prediction;
}

}  // namespace sweepq

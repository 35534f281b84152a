#include "catalog/catalog.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "catalog/code_version.h"
#include "catalog/grant_constraints.h"
#include "catalog/retry_variables.h"
#include "catalog/step_files.h"
#include "code/code_history.h"
#include "engine/trial_kind.h"
#include "runner/resumption.h"
#include "spec/ancestry.h"
#include "spec/prune_rule.h"
#include "spec/secrets.h"
#include "spec/target_list.h"
#include "store/queries.h"
#include "targets/this_machine.h"

namespace sweepq {
namespace {

MetricQuery query_of(const Step& step) {
  const std::string progress = step.progress ? step.progress->metric : "";
  // Without a `step` of its own, a pruner needs `progress` to tell when a trial is at its last.
  MetricQuery query(step.metrics, step.prune ? step.prune->step.value_or(progress) : progress);
  query.best = best_of_objective(step.objective);
  if (step.objective && (step.prune || step.follows_training())) {
    query.curve_of = underlying_metric(step.objective->metric);
  }
  return query;
}

std::uint64_t key_of(const Step& step) {
  Hasher hasher;
  for (const MetricSpec& metric : step.metrics) {
    hasher.add(metric.name).add(metric.pattern);
  }
  if (const std::optional<Aggregate> best = best_of_objective(step.objective)) {
    hasher.add(best->name());
  }
  if (step.prune || step.follows_training()) {
    const MetricQuery query = query_of(step);
    hasher.add(query.curve_of).add(query.counter);
  }
  return hasher.digest() | 1U;
}

/// The definitions of the experiments that are pending.
std::vector<DefinitionUse> definitions_in_use(Database& db) {
  std::set<ExperimentId> pending;
  for (const ExperimentRow& experiment : list_experiments(db)) {
    if (experiment.is_active()) {
      pending.insert(experiment.settings.experiment);
    }
  }
  std::vector<DefinitionUse> uses = list_definitions(db);
  std::erase_if(uses, [&](const DefinitionUse& use) { return !pending.contains(use.experiment); });
  return uses;
}

/// Throws unless the retry can have what the run had.
void require_the_runs_variables(const DefinitionRow& row, const VariableChanges& changes,
                                bool are_borrowed) {
  constexpr const char* to_the_shell =
      "use `sweepq retry` in a shell that has them, or start `sweepq ui` from there";
  const std::string missing = join(changes.missing, ", ");
  if (!are_borrowed && !missing.empty()) {
    throw Error(fmt::format("nothing was retried, since the run had variables that are not set "
                            "here, and their values were deleted when it ended: {}",
                            missing),
                "set them again, or repeat `sweepq run`, which reruns what failed without them");
  }
  if (are_borrowed && row.variables.empty()) {
    throw Error("nothing was retried, since the run's variables are not known", to_the_shell);
  }
  if (are_borrowed && (!missing.empty() || !changes.changed.empty())) {
    throw Error(fmt::format("nothing was retried, since the run's variables were deleted when it "
                            "ended, and `sweepq ui` lacks these or has other values: {}",
                            missing.empty() ? join(changes.changed, ", ") : missing),
                to_the_shell);
  }
}

}  // namespace

void give_targets(Ticket& ticket, const StepOnTargets& on_targets, const Params& params) {
  for (const std::shared_ptr<const StepOnTarget>& step_on_target : on_targets) {
    const Step& step = step_on_target->context->step();
    const Resources resources = resources_of(step, params);
    if (is_offered(resources, step)) {
      ticket.targets.push_back(
          {step_on_target, resources, longest_run_of(step, resources), step_on_target});
    }
  }
  if (!ticket.targets.empty()) {
    ticket.send_to(ticket.targets.front());
  }
}

MetricReader StepOnTarget::reader_for(AttemptId attempt) const {
  return {AttemptFolder(context->workspace.attempt_dir(attempt)),
          summary_file_of(context->workspace, attempt), query, query.curve_of};
}

const StepOnTarget& step_on_target_of(const Ticket& ticket) {
  invariant(ticket.step != nullptr, "the catalog makes all tickets of real trials");
  return *ticket.step;
}

Constraints constraints_of(const StepContext& context, const Definition& definition) {
  const Step& step = context.step();
  Constraints constraints{
      .target = context.target_key(),
      .limits = step.limits,
      .has_start_condition = step.has_start_condition(),
      .has_done_condition = step.has_done_condition(),
      .ignores_cpu_count = definition.ignores_cpu_count && !step.traits.is_cluster(),
      .is_rented = step.traits.rental.has_value(),
      .has_deadline = step.scheduling.deadline.has_value(),
      .visible_gpus = step.is_local() ? visible_gpus(context.variables) : std::nullopt,
      .jobs = step.jobs};
  if (step.objective && (step.search.method == Search::Method::random ||
                         step.search.method == Search::Method::sobol)) {
    constraints.needed_metric = step.objective->metric;
  }
  read_grant_constraints(definition, constraints);
  return constraints;
}

Job job_of(const Ticket& ticket, Placement placement) {
  return {.context = step_on_target_of(ticket).context,
          .attempt = ticket.attempt(),
          .params = decode_params(ticket.params),
          .resources = ticket.resources,
          .placement = std::move(placement),
          .origin = decode_origin(ticket.origin),
          .progress = ticket.progress};
}

StepOnTargets read_on_targets(const Workspace& workspace, const DefinitionRow& row,
                              const Variables& variables) {
  StepOnTargets made;
  for (const Definition& part : split_by_target(decode_definition(row.document))) {
    auto context = std::make_shared<StepContext>(workspace, part, variables);
    context->environment_file = workspace.environments() / row.token;
    context->token = made.empty()
                         ? row.token
                         : to_hex(Hasher().add(row.token).add(context->step().target).digest());
    context->document = part.has_other_targets ? encode_definition(part) : row.document;
    if (!row.snapshot.empty()) {
      context->frozen_folder = workspace.root() / row.snapshot;
    }
    StepOnTarget step_on_target{constraints_of(*context, part),
                                context,
                                query_of(context->step()),
                                key_of(context->step()),
                                row.code,
                                spec_files_of(part, workspace),
                                part.pipeline.empty() ? "" : part.step};
    step_on_target.code_history =
        made.empty()
            ? std::make_shared<CodeHistory>(code_finder_for(context, step_on_target.spec_files))
            : made.front()->code_history;
    step_on_target.input_hashes =
        made.empty() ? std::make_shared<InputHashes>() : made.front()->input_hashes;
    made.push_back(std::make_shared<const StepOnTarget>(std::move(step_on_target)));
  }
  return made;
}

StepOnTargets read_on_targets(const Workspace& workspace, const DefinitionRow& row) {
  const Path file = workspace.environments() / row.token;
  // It is gone once the experiment has ended.
  const bool is_readable = ::access(file.c_str(), R_OK) == 0;
  return read_on_targets(workspace, row, Variables::decode(is_readable ? read_file(file) : ""));
}

std::shared_ptr<const StepOnTarget> Catalog::step_on_target(Database& db, DefinitionId definition) {
  return on_targets(db, definition).front();
}

const StepOnTargets& Catalog::on_targets(Database& db, DefinitionId definition) {
  if (const auto known = on_targets_.find(definition); known != on_targets_.end()) {
    return known->second;
  }
  return on_targets_[definition] = read_on_targets(workspace_, read_definition(db, definition));
}

SharedTicket Catalog::ticket(Database& db, HeldTrial held) {
  const std::shared_ptr<const StepOnTarget> assigned = step_on_target(db, held.definition);
  Ticket& ticket = held.ticket;
  const Params params = decode_params(ticket.params);
  assigned->code_history->prepare(params);
  ticket.resources = resources_of(assigned->context->step(), params);
  ticket.longest_run = longest_run_of(assigned->context->step(), ticket.resources);
  const std::optional<TrialProgress> own = progress_in(held.metrics, assigned->context->step());
  Ancestry ancestry = ancestry_in(decode_origin(ticket.origin));
  ticket.progress = own ? own->done : ancestry.progress;
  if (ticket.training.empty()) {
    ticket.training = std::move(ancestry.training);
  }
  ticket.constraints = assigned;
  ticket.step = assigned;
  if (assigned->context->step().has_other_targets) {
    give_targets(ticket, on_targets(db, held.definition), params);
  }
  return std::make_shared<const Ticket>(std::move(ticket));
}

const EncodedCode& Catalog::code_at(const Ticket& ticket, TimePoint launch) {
  const StepOnTarget& step_on_target = step_on_target_of(ticket);
  auto code = step_on_target.code_history->at(decode_params(ticket.params), launch);
  if (code != last_code_) {
    last_encoded_ = encode_code(step_on_target.context->step().identity, *code);
    last_code_ = std::move(code);
  }
  return last_encoded_;
}

void Catalog::save_environment(const std::string& token, const Variables& variables) {
  make_private_folder(workspace_.environments());
  replace_file(workspace_.environments() / token, variables.encode(), private_file);
}

void Catalog::restore_environments(Database& db, const Variables& variables) {
  for (const DefinitionUse& use : definitions_in_use(db)) {
    if (size_of_file(workspace_.environments() / use.token) == 0) {  // Or emptied by a power cut.
      const std::string document = read_definition(db, use.definition).document;
      save_environment(use.token, without_secrets(variables, document));
      on_targets_.erase(use.definition);
    }
  }
}

std::vector<std::string> Catalog::renew_environments(Database& db,
                                                     const std::vector<DefinitionId>& definitions,
                                                     const Variables& variables,
                                                     bool are_borrowed) {
  std::set<std::string> changed;
  for (const DefinitionId definition : definitions) {
    const DefinitionRow row = read_definition(db, definition);
    if (size_of_file(workspace_.environments() / row.token) > 0) {
      continue;
    }
    Variables renewed = without_secrets(variables, row.document);
    const VariableChanges changes = compare_variables(row.variables, renewed, row.token);
    require_the_runs_variables(row, changes, are_borrowed);
    changed.insert(changes.changed.begin(), changes.changed.end());
    if (are_borrowed) {
      std::ranges::for_each(changes.added, [&](const std::string& name) { renewed.unset(name); });
    }
    save_environment(row.token, renewed);
    on_targets_.erase(definition);
  }
  return {changed.begin(), changed.end()};
}

void Catalog::delete_environments(Database& db) {
  const std::vector<DefinitionUse> uses = definitions_in_use(db);
  std::set<std::string_view> tokens;
  std::set<DefinitionId> definitions;
  for (const DefinitionUse& use : uses) {
    tokens.insert(use.token);
    definitions.insert(use.definition);
  }
  for (const std::string& token : list_folder(workspace_.environments())) {
    if (!tokens.contains(token)) {
      remove_tree(workspace_.environments() / token);
    }
  }
  std::erase_if(on_targets_, [&](const auto& entry) { return !definitions.contains(entry.first); });
}

}  // namespace sweepq

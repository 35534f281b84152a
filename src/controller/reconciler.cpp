#include "controller/reconciler.h"

#include <algorithm>
#include <climits>

#include "base/hash.h"
#include "engine/dispatch.h"
#include "spec/identity.h"
#include "store/desired_trials.h"
#include "store/queries.h"

namespace sweepq {
namespace {

constexpr Duration retry_period = 1s;
/// Slurm does not say whether it has room, so a few trials are kept in its queue.
constexpr int room_in_a_queue = 4;

StepView view_of(Database& db, const ExperimentRow& row, const Step& step, bool former_too) {
  const ExperimentSet& settings = row.settings;
  StepView view{.step = &step,
                .is_open = row.is_open,
                .is_cut_short =
                    row.is_stopped || settings.failures >= settings.max_failures.value_or(INT_MAX),
                .basis = read_basis(db, settings.experiment)};
  for (const MemberRow& member : list_members(db, settings.experiment, former_too)) {
    view.members.push_back(decode_member(member, step));
  }
  return view;
}

void lay_over(StepView& view, const TrainingWatch::Records& running) {
  for (Member& member : view.members) {
    if (const auto live = running.find({member.id, member.attempts + 1}); live != running.end()) {
      const TrainingRecord stored = std::exchange(member.training, live->second);
      member.training.seconds += stored.seconds;
      member.training.launches += stored.launches;
    }
  }
}

bool is_source_of(const Step& step, const std::string& other) {
  return step.links && (step.links->stems_from(other) ||
                        std::ranges::count(step.links->needs, other, &Need::step) > 0);
}

/// A fault in the values themselves, such as a division by zero, ends the step with what it has.
DesiredTrials line_up_or_fail(const StepView& view, const Circumstances& circumstances,
                              ReconcilerFiles& files) {
  try {
    return line_up(view, circumstances, files);
  } catch (const std::exception& error) {
    DesiredTrials desired{.is_final = true, .remark = error.what()};
    desired.entries.push_back(
        {.id = trial_id(*view.step, {}), .withheld = TrialState::failed, .note = error.what()});
    return desired;
  }
}

}  // namespace

Reconciler::Reconciler(EventLoop& loop, StoreThread& store, const Engine& engine,
                       TrainingWatch& training, Newsfeed& news, Hold hold)
    : loop_(loop),
      store_(store),
      rows_(store.experiments()),
      engine_(engine),
      training_(training),
      news_(news),
      hold_(std::move(hold)),
      timer_(loop, [this] { review(); }) {}

bool Reconciler::has_open_step() const {
  return std::ranges::any_of(rows_, &ExperimentRow::is_open);
}

void Reconciler::review() {
  if (!has_open_step()) {
    return;
  }
  store_.flush_if_idle();  // A launch or a verdict may be what a step is waiting for.
  std::optional<Duration> next_look;
  for (const ExperimentRow& row : rows_) {
    std::shared_ptr<Kept>& kept = kept_[row.settings.experiment];
    if (!kept || kept->revision != row.revision) {
      kept = std::make_shared<Kept>(Kept{.revision = row.revision});
    }
    if (row.is_open && kept->end_of_budget) {
      review_holds(row.settings.experiment, *kept);
    }
    if (!row.is_open || kept->is_in_round || follows_unlisted_step(row)) {
      continue;
    }
    const bool has_news = !kept->context || kept->seen != circumstances_of(row, *kept);
    const std::optional<Duration> due =
        is_urgent(row, *kept) ? 0ms : kept->pace.next_round(has_news, kept->is_reconciled);
    if (!due) {
      continue;
    }
    if (const Duration wait = *due - kept->since_round_began.elapsed(); wait > 0ms) {
      next_look = std::min(next_look.value_or(wait), wait);
    } else {
      start_round(row, kept);
    }
  }
  if (next_look) {
    timer_.set(*next_look);
  }
}

/// Until then, that step's trials would all seem to be waiting.
bool Reconciler::follows_unlisted_step(const ExperimentRow& row) const {
  const Kept& kept = *kept_.at(row.settings.experiment);
  return std::any_of(rows_.data(), &row, [&](const ExperimentRow& earlier) {
    return earlier.name == row.name && earlier.is_open && !kept.is_reconciled &&
           !kept_.at(earlier.settings.experiment)->is_reconciled;
  });
}

std::uint64_t Reconciler::circumstances_of(const ExperimentRow& row, const Kept& kept) const {
  Hasher hasher;
  const auto add_counts = [&](const Counts& counts) {
    for (const std::string_view state : trial_state_names.names) {
      hasher.add(std::to_string(counts[trial_state_names.parse(state)]));
    }
  };
  const Step& step = kept.context->step();
  for (const ExperimentRow& other : rows_) {
    if (other.name == row.name && is_source_of(step, other.step)) {
      hasher.add(other.counts.pending() == 0 ? "settled" : "pending");
      if (step.links->stems_from(other.step)) {
        add_counts(other.counts);
      }
    }
  }
  if (step.is_steered()) {
    add_counts(row.counts);
    hasher.add((step.search.is_adaptive() || step.search.target || step.search.budget) &&
                       has_room(row)
                   ? "room"
                   : "");
    hasher.add(std::to_string(row.counts.total() - row.counts[TrialState::waiting] + row.held));
  }
  return hasher.digest();
}

bool Reconciler::may_be_out_of_steps(ExperimentId step, const Kept& kept) const {
  const double heard = training_.steps_heard(step);
  return kept.end_of_budget && heard >= *kept.end_of_budget && heard > kept.steps_heard;
}

/// Under a budget of steps, a trial is not to spend any while a round decides whether it may.
void Reconciler::review_holds(ExperimentId step, Kept& kept) {
  const std::set<AttemptId> wanted =
      training_.quick_attempts(step, /*only_due=*/!may_be_out_of_steps(step, kept));
  for (const AttemptId attempt : wanted) {
    if (kept.held.insert(attempt).second) {
      hold_(attempt, true);
    }
  }
  for (auto held = kept.held.begin(); !kept.is_in_round && held != kept.held.end();) {
    if (wanted.contains(*held)) {
      ++held;
    } else {
      hold_(*held, false);
      held = kept.held.erase(held);
    }
  }
}

/// Each moment until the next round is then spent on a trial that may have to stop.
bool Reconciler::is_urgent(const ExperimentRow& row, const Kept& kept) const {
  const ExperimentId step = row.settings.experiment;
  return kept.is_reconciled && !kept.has_failed &&
         (kept.has_freed_a_place || training_.is_any_due(step) || may_be_out_of_steps(step, kept));
}

bool Reconciler::has_room(const ExperimentRow& row) const {
  return has_use_for_another(engine_.state(), row.settings.experiment, wall_time());
}

Reconciler::Facts Reconciler::read_facts(StoreSession& session, ExperimentId step, bool is_first) {
  Database& db = *session.db;
  const std::vector<ExperimentRow> rows = list_experiments(db);
  const auto own =
      std::ranges::find(rows, step, [](const auto& row) { return row.settings.experiment; });
  if (own == rows.end()) {
    throw Error("the experiment was deleted");
  }
  Facts facts{*own};
  const auto step_of = [&](const ExperimentRow& row) -> const Step& {
    return facts.on_targets.emplace_back(session.catalog.step_on_target(db, row.definition))
        ->context->step();
  };
  const auto view = [&](const ExperimentRow& row, const Step& its_step, bool former_too) {
    if (is_first && its_step.objective) {
      refresh_step(session, row);
    }
    return view_of(db, row, its_step, former_too);
  };
  const Step& ours = step_of(*own);
  facts.view = view(*own, ours, ours.is_steered() || ours.links->has_glob());
  facts.circumstances.experiment = own->name;
  facts.circumstances.time_used = Duration(own->time_used_ms);
  for (const ExperimentRow& row : steps_of(rows, own->name)) {
    if (is_source_of(ours, row.step)) {
      facts.circumstances.earlier[row.step] = view(row, step_of(row), /*former_too=*/false);
    }
  }
  return facts;
}

void Reconciler::start_round(const ExperimentRow& row, const std::shared_ptr<Kept>& kept) {
  kept->is_in_round = true;
  kept->has_failed = true;
  kept->has_freed_a_place = false;
  kept->since_round_began.restart();
  kept->seen = kept->context ? circumstances_of(row, *kept) : 0;
  // The store is read later, and has the verdict of any attempt that is missing here.
  TrainingWatch::Records running;
  training_.take_records(row.settings.experiment, running);
  kept->steps_heard = training_.steps_heard(row.settings.experiment);
  const auto read = [this, kept, running, step = row.settings.experiment, is_first = !kept->context,
                     room = has_room(row)](StoreSession& session) -> Task {
    const Stopwatch stopwatch;
    auto facts = std::make_shared<Facts>(read_facts(session, step, is_first));
    lay_over(facts->view, running);
    facts->circumstances.auto_search = &kept->auto_search;
    const Step& ours = *facts->view.step;
    facts->circumstances.room =
        ours.traits.is_cluster() ? ours.max_parallel.value_or(room_in_a_queue) : int{room};
    return [this, kept, facts, took = stopwatch.elapsed()] {
      // The store has other work, but places stand idle until the next round.
      kept->pace.rest = (facts->view.step->follows_training() ? 1 : 5) * took;
      work_out(facts, kept);
    };
  };
  store_.read(read, [this, kept](const std::string& /*error*/) { end_round(*kept, retry_period); });
}

void Reconciler::work_out(const std::shared_ptr<Facts>& facts, const std::shared_ptr<Kept>& kept) {
  if (facts->row.revision != kept->revision || !facts->row.is_open) {
    end_round(*kept, retry_period);
    return;
  }
  if (!kept->context) {
    kept->context = facts->on_targets.front()->context;
    kept->files =
        std::make_shared<StepFiles>(kept->context, facts->on_targets.front()->input_hashes);
  }
  if (kept->has_begun) {
    facts->circumstances.time_used += kept->since_time_was_booked.elapsed();
  }
  loop_.in_background(
      [facts, kept] {
        DesiredTrials desired = line_up_or_fail(facts->view, facts->circumstances, *kept->files);
        facts->trouble = kept->files->copy_parents_folders(facts->view, desired);
        return desired;
      },
      [this, facts, kept](DesiredTrials desired) {
        if (facts->trouble) {
          put_off_round(*kept, *facts->trouble);
        } else {
          write(facts->row, std::move(desired), kept);
        }
      });
}

void Reconciler::write(const ExperimentRow& row, DesiredTrials desired,
                       const std::shared_ptr<Kept>& kept) {
  const Step& step = kept->context->step();
  const std::optional<Duration>& limit = step.search.time_limit;
  const Duration passed = limit && kept->has_begun ? kept->since_time_was_booked.elapsed() : 0ms;
  kept->since_time_was_booked.restart();
  kept->has_begun = !desired.basis.empty();
  if (step.is_population() && !desired.is_final && !desired.cancels && !desired.remark.empty()) {
    news_.notice(desired.remark);  // Its trials may run for hours yet.
  }
  kept->end_of_budget =
      desired.steps_left ? std::optional(kept->steps_heard + *desired.steps_left) : std::nullopt;
  for (DesiredTrial& entry : desired.entries) {
    // It may have reached its last step while the round was being worked out.
    if (!desired.cancels && entry.change != DesiredTrial::Change::resume &&
        training_.is_at_stated_end(entry.id)) {
      entry.change = DesiredTrial::Change::none;
    }
  }

  std::optional<Duration> period;
  if (kept->has_begun) {
    std::optional<Duration> left = desired.time_left;
    if (limit) {
      left = std::min(left.value_or(*limit), *limit - Duration(row.time_used_ms) - passed);
    }
    period = pause_after_round(left, step.links && step.links->has_glob(), kept->pace.rest);
  }
  if (period) {
    *period += kept->since_round_began.elapsed();
  }
  const auto edit = [this, row, kept, context = kept->context, desired = std::move(desired), passed,
                     period](StoreSession& session, Changes& changes) -> Task {
    const std::size_t recalls_before = changes.recalls.size();
    apply_desired_trials(*session.db, session.workspace, row, context->experiment, desired, passed,
                         changes);
    return [this, kept, period, has_recalled = changes.recalls.size() > recalls_before] {
      kept->is_reconciled = true;
      kept->has_failed = false;
      kept->has_freed_a_place = has_recalled && kept->context->step().follows_training();
      end_round(*kept, period);
    };
  };
  store_.edit(edit, [this, kept](const std::string& error) { put_off_round(*kept, error); });
}

void Reconciler::put_off_round(Kept& kept, const std::string& error) {
  news_.notice("trials cannot be added for now: " + error);
  end_round(kept, kept.since_round_began.elapsed() + retry_period);
}

void Reconciler::end_round(Kept& kept, std::optional<Duration> period) {
  kept.is_in_round = false;
  kept.pace.period = period;
  review();
}

}  // namespace sweepq

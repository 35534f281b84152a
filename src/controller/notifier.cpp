#include "controller/notifier.h"

#include <unistd.h>

#include <cctype>
#include <utility>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "spec/notify.h"

namespace sweepq {

SWEEPQ_JSON_FIELDS(Promise, experiment, words, folder, token, failures, has_had_work)

namespace {

constexpr Duration longest_notify = 1min;

Path promises_in(const Workspace& workspace) {
  return workspace.root() / "notify";
}

/// Returns what went wrong, if anything did.
std::string run_notify(const ChildCommand& command) {
  std::string problem;
  try {
    const Finished finished = run_command(command, longest_notify);
    if (finished.succeeded()) {
      return {};
    }
    problem = finished.exit_code ? fmt::format("exit code {}; {}", *finished.exit_code,
                                               shorten(printable(trim(finished.errors)), 200))
                                 : "it was killed after " + format_duration(longest_notify);
  } catch (const Error& error) {
    problem = error.what();
  }
  return fmt::format("the `notify` of {} failed: {}",
                     command.variables.get("SWEEPQ_EXPERIMENT").value_or(""), problem);
}

}  // namespace

Promise promise_for(const Definition& definition, const std::string& experiment,
                    const std::string& token, const std::vector<std::string>& usual,
                    const Workspace& workspace) {
  const Node* own = definition.document.find("notify");
  return {.experiment = experiment,
          .words = own ? read_notify(*own) : usual,
          .folder = own ? workspace.project() / definition.folder : workspace.project(),
          .token = token};
}

/// Of all of an experiment's steps.
struct Notifier::Standing {
  Counts counts;
  int failures = 0;
  bool is_pending = false;
  bool has_work = false;
};

Notifier::Notifier(EventLoop& loop, const Workspace& workspace,
                   const std::vector<ExperimentRow>& steps, const Newsfeed& news,
                   std::function<void(const std::string&)> on_done)
    : loop_(loop), workspace_(workspace), steps_(steps), news_(news), on_done_(std::move(on_done)) {
  for (const std::string& name : list_folder(promises_in(workspace))) {
    const Path file = promises_in(workspace) / name;
    const auto promise = parse_as<Promise>(read_if_exists(file).value_or(""));
    if (promise && file == file_for(promise->experiment)) {
      const auto variables = read_if_exists(workspace.environments() / promise->token);
      kept_[promise->experiment] = {
          *promise, variables ? std::optional(Variables::decode(*variables)) : std::nullopt};
    }
  }
}

void Notifier::keep(Promise promise, const Variables& variables) {
  const std::string experiment = promise.experiment;
  const Standing standing = standing_of(experiment);
  if (promise.words.empty() || !standing.is_pending) {
    strike_off(experiment);
    return;
  }
  promise.failures = standing.failures;
  promise.has_had_work = standing.has_work;
  save(promise);
  kept_[experiment] = {std::move(promise), variables};
}

void Notifier::lend_variables(const Variables& variables) {
  for (auto& [experiment, kept] : kept_) {
    kept.variables = kept.variables.value_or(variables);
  }
  review();
}

void Notifier::review() {
  for (auto next = kept_.begin(); next != kept_.end();) {
    Kept& kept = (next++)->second;
    Promise& promise = kept.promise;
    if (!kept.variables) {
      continue;
    }
    const Standing standing = standing_of(promise.experiment);
    if (standing.has_work && !std::exchange(promise.has_had_work, true)) {
      save(promise);
    }
    if (promise.failures && standing.failures > *promise.failures) {
      promise.failures.reset();
      save(promise);
      announce(kept, standing, /*has_ended=*/false);
    }
    if (!standing.is_pending) {
      const Kept last = kept;
      strike_off(last.promise.experiment);
      const bool was_cleaned = standing.counts.total() == 0;
      if (last.promise.has_had_work && !was_cleaned) {
        announce(last, standing, /*has_ended=*/true);
      }
    }
  }
}

Notifier::Standing Notifier::standing_of(const std::string& experiment) const {
  Standing standing;
  for (const ExperimentRow& step : steps_) {
    if (step.name == experiment) {
      standing.counts += step.counts;
      standing.failures += step.settings.failures;
      standing.is_pending = standing.is_pending || step.is_active() || step.is_open;
      standing.has_work = standing.has_work || step.held > 0 || (step.is_active() && !step.is_open);
    }
  }
  return standing;
}

Path Notifier::file_for(const std::string& experiment) const {
  return promises_in(workspace_) / to_hex(hash_bytes(experiment));
}

void Notifier::save(const Promise& promise) const {
  try {
    make_one_folder(promises_in(workspace_));
    replace_file(file_for(promise.experiment), to_text(promise), private_file);
  } catch (const SystemError&) {
    ::unlink(file_for(promise.experiment).c_str());  // This controller keeps it all the same.
  }
}

void Notifier::strike_off(const std::string& experiment) {
  if (kept_.erase(experiment) > 0) {
    ::unlink(file_for(experiment).c_str());
  }
}

void Notifier::announce(const Kept& kept, const Standing& standing, bool has_ended) {
  const std::string& experiment = kept.promise.experiment;
  ChildCommand command{kept.promise.words, kept.variables.value(), kept.promise.folder};
  Variables& variables = command.variables;
  std::vector<std::string> tallies;
  for (const std::string_view name : trial_state_names.names) {
    const std::int64_t count = standing.counts[trial_state_names.parse(name)];
    std::string variable = "SWEEPQ_";
    for (const char c : name) {
      variable += static_cast<char>(std::toupper(c));
    }
    variables.set(variable, std::to_string(count));
    if (count > 0) {
      tallies.push_back(fmt::format("{} {}", count, name));
    }
  }
  std::string failed_trial;
  for (const News& news : news_.since(0, {experiment})) {
    failed_trial = news.state == TrialState::failed ? to_string(news.attempt.trial) : failed_trial;
  }
  variables.set("SWEEPQ_EVENT", has_ended ? "end" : "failure");
  variables.set("SWEEPQ_EXPERIMENT", experiment);
  variables.set("SWEEPQ_WORKSPACE", workspace_.root().native());
  variables.set("SWEEPQ_FAILED_TRIAL", standing.counts[TrialState::failed] > 0 ? failed_trial : "");
  variables.set("SWEEPQ_MESSAGE",
                fmt::format("{} has {}: {}", experiment, has_ended ? "ended" : "its first failure",
                            join(tallies, ", ")));
  queue_.push_back(std::move(command));
  if (queue_.size() == 1) {
    run_next();
  }
}

void Notifier::run_next() {
  loop_.in_background([command = queue_.front()] { return run_notify(command); },
                      [this](const std::string& problem) {
                        queue_.pop_front();
                        if (!queue_.empty()) {
                          run_next();
                        }
                        on_done_(problem);
                      });
}

}  // namespace sweepq

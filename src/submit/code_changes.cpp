#include "submit/code_changes.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "catalog/code_version.h"
#include "catalog/step_files.h"
#include "client/client.h"
#include "code/code_finder.h"
#include "engine/upstream.h"
#include "spec/fields.h"
#include "spec/identity.h"
#include "store/desired_trials.h"
#include "store/generations.h"
#include "submit/preview.h"

namespace sweepq {
namespace {

std::string hash_of_change(const CodeHashes& change) {
  Hasher hasher;
  for (const auto& [name, hash] : change) {
    hasher.add(name).add(hash);
  }
  return to_hex(hasher.digest());
}

/// One step's finished trials, held against its code as it is now.
class CodeReview {
 public:
  CodeReview(StepSubmission& submission, std::optional<OnChange> answer, bool force)
      : submission_(submission),
        context_(submission.context()),
        answer_(answer ? answer : context_->step().on_change),
        present_(context_->workspace.project(), context_->variables) {
    const Step& step = context_->step();
    if (!has_store(context_->workspace)) {
      return;
    }
    CodeRequest request{context_->experiment.name, step.name, step.identity};
    Reader reader(context_->workspace);
    const CodeReply known = reader.ask(request);
    std::ranges::for_each(known.code, [this](const CodeRecord& record) { compare(record); });
    for (const TrialCode& run : known.trials) {
      runs_[run.original].push_back(run);
    }
    for (const auto& [original, runs] : runs_) {
      chosen_[original] = choose(runs);
    }
    submission_.set_reruns(chosen_);
    for (const auto& [code, change] : changes_) {
      if (!is_kept(code) && !force && step.reuse) {
        request.outdated.push_back(code);
      }
    }
    if (!request.outdated.empty()) {
      for (const TrialCode& trial : reader.ask(request).trials) {
        if (is_finished(trial)) {
          outdated_.emplace(trial.trial, trial);
        }
      }
    }
  }

  bool has_outdated_trials() const { return !outdated_.empty(); }

  void consider(const PreviewedTrial& trial) {
    const Step& step = context_->step();
    is_uncertain_ = is_uncertain_ || trial.is_provisional || step.is_steered() ||
                    (step.links && step.links->has_glob());
    if (trial.is_done) {
      note_reuse_of(trial.id);
    }
  }

  /// Where results decide which trials a step will have, any that it has now may be reused.
  void consider_members() {
    if (!is_uncertain_ || outdated_.empty()) {
      return;
    }
    const Step& step = submission_.context()->step();
    StepFiles files(context_);
    for (const MemberRow& row : Reader(context_->workspace)
                                    .ask(MembersRequest{context_->experiment.name, step.name})
                                    .members) {
      const Member member = decode_member(row, step);
      const auto found = outdated_.find(member.id);
      if (found != outdated_.end() && found->second.is_member &&
          trial_id(step, trial_id(step, own_params(step, member.params)), member.origin) ==
              member.id &&
          files.changed_input(member.params, member.origin).empty()) {
        note_reuse_of(member.id);
      }
    }
  }

  std::int64_t count_unanswered() const { return answer_ ? 0 : std::ssize(reused_); }
  const CodeHashes& changed() const { return changed_; }

  /// `fallback` is the answer if the step has none of its own.
  CodeAnswer settle(OnChange fallback) {
    CodeAnswer settled;
    if (reused_.empty()) {
      return settled;
    }
    if (answer_.value_or(fallback) == OnChange::keep) {
      for (const TrialId trial : reused_) {
        const CodeId code = outdated_.at(trial).code;
        settled.kept[code] = hash_of_change(changes_.at(code));
      }
      return settled;
    }
    for (const auto& [id, trial] : outdated_) {
      // A search may yet come upon a point that it does not have now.
      const auto chosen = chosen_.find(trial.original);
      if (reused_.contains(id) ||
          (is_uncertain_ && (chosen == chosen_.end() || chosen->second == id))) {
        chosen_[trial.original] = id_of_next_run(trial.original);
      }
    }
    submission_.set_reruns(chosen_);
    settled.reason_to_rerun = list_names(changed_) + " changed";
    return settled;
  }

 private:
  void compare(const CodeRecord& record) {
    const CodeHashes change =
        record.commit.empty() ? present_.changes_since(record.hashes) : ask_git(record.commit);
    if (!change.empty()) {
      changes_[record.id] = change;
      if (std::ranges::count(record.kept_for, hash_of_change(change)) > 0) {
        kept_.insert(record.id);
      }
    }
  }

  /// Releases before 0.3 recorded only the commit, so the files are those that count today.
  CodeHashes ask_git(const std::string& commit) {
    if (!files_today_) {
      CodeFinder finder =
          code_finder_for(context_, spec_files_of(submission_.definition(), context_->workspace));
      std::set<std::string> keys;
      files_today_.emplace();
      submission_.for_each_example([&](const PlannedTrial& trial) {
        if (keys.insert(finder.key_of(trial.params)).second) {
          files_today_->merge(finder.find(trial.params).hashes);
        }
      });
    }
    return changes_since_commit(commit, *files_today_, *context_);
  }

  /// An answer of `rerun` outranks an earlier `keep`.
  bool is_kept(CodeId code) const { return kept_.contains(code) && answer_ != OnChange::rerun; }

  bool is_finished(const TrialCode& trial) const {
    return is_result_for(trial.state, context_->step());
  }

  /// A result of today's code, or else the run that the experiment has, or else the latest.
  TrialId choose(const std::vector<TrialCode>& runs) const {
    const auto merit = [this](const TrialCode& run) {
      return std::pair(is_finished(run) && !changes_.contains(run.code), run.is_member);
    };
    return std::ranges::max_element(runs.rbegin(), runs.rend(), {}, merit)->trial;
  }

  TrialId id_of_next_run(TrialId original) {
    const std::vector<TrialCode>& runs = runs_[original];
    // Another experiment may have asked for it already.
    if (runs.size() > 1 && !is_finished(runs.back())) {
      return runs.back().trial;
    }
    return TrialId{hash_bytes(fmt::format("run {}", std::max<std::size_t>(runs.size(), 1) + 1),
                              static_cast<std::uint64_t>(original))};
  }

  void note_reuse_of(TrialId trial) {
    if (const auto found = outdated_.find(trial); found != outdated_.end()) {
      reused_.insert(trial);
      const CodeHashes& change = changes_.at(found->second.code);
      changed_.insert(change.begin(), change.end());
    }
  }

  StepSubmission& submission_;
  std::shared_ptr<const StepContext> context_;
  std::optional<OnChange> answer_;
  PresentCode present_;
  std::optional<CodeHashes> files_today_;
  /// What differs today, for each version of the code in which something does.
  std::map<CodeId, CodeHashes> changes_;
  std::set<CodeId> kept_;
  /// These two are by the original's id.
  std::map<TrialId, std::vector<TrialCode>> runs_;
  std::map<TrialId, TrialId> chosen_;
  /// The workspace's finished trials of other code, and those of them that this run would reuse.
  std::map<TrialId, TrialCode> outdated_;
  std::set<TrialId> reused_;
  CodeHashes changed_;
  bool is_uncertain_ = false;
};

std::vector<CodeReview> review_code(std::vector<StepSubmission>& steps,
                                    const SubmitOptions& options) {
  std::optional<OnChange> answer;
  if (options.on_change) {
    answer = word_of(Node::scalar(*options.on_change, {"--on-change"}), on_change_names, "answer");
  }
  std::vector<CodeReview> reviews;
  reviews.reserve(steps.size());
  for (StepSubmission& step : steps) {
    if (answer && step.context()->step().jobs) {
      throw Error({"--on-change"}, "the code of such a file's jobs is not recorded",
                  "give --force");
    }
    reviews.emplace_back(step, answer, options.force);
  }
  if (std::ranges::any_of(reviews, &CodeReview::has_outdated_trials)) {
    for_each_previewed(steps, /*force=*/false,
                       [&](const StepSubmission& step, const PreviewedTrial& trial) {
                         reviews[static_cast<std::size_t>(&step - steps.data())].consider(trial);
                       });
    std::ranges::for_each(reviews, &CodeReview::consider_members);
  }
  return reviews;
}

/// Empty if there is nothing to ask.
std::string describe_unanswered(const std::vector<CodeReview>& reviews) {
  std::int64_t trials = 0;
  CodeHashes changed;
  for (const CodeReview& review : reviews) {
    if (review.count_unanswered() > 0) {
      trials += review.count_unanswered();
      changed.insert(review.changed().begin(), review.changed().end());
    }
  }
  return trials == 0 ? ""
                     : fmt::format("{} changed since {} ran", list_names(changed),
                                   count_of(trials, "finished trial"));
}

constexpr std::string_view how_to_answer =
    "give --on-change rerun|keep to run them again or to reuse their results (the key is "
    "`on_change`); the old results stay either way";

OnChange ask_about_change(const std::string& change, SubmitListener& listener) {
  if (!listener.can_ask()) {
    throw Error(change, std::string(how_to_answer));
  }
  listener.note(change);
  const std::string answer = listener.ask(
      "[r]erun them with this code, or [k]eep their results? The old results stay either way. ",
      {"rerun", "keep"});
  if (answer.empty()) {
    throw Error("nothing was run", std::string(how_to_answer));
  }
  return on_change_names.parse(answer);
}

}  // namespace

std::vector<CodeAnswer> settle_code_changes(std::vector<StepSubmission>& steps,
                                            const SubmitOptions& options) {
  std::vector<CodeReview> reviews = review_code(steps, options);
  const std::string change = describe_unanswered(reviews);
  const OnChange answer =
      change.empty() ? OnChange::keep : ask_about_change(change, steps.front().listener());
  std::vector<CodeAnswer> answers;
  answers.reserve(reviews.size());
  for (CodeReview& review : reviews) {
    answers.push_back(review.settle(answer));
  }
  return answers;
}

void preview_code_changes(std::vector<StepSubmission>& steps, const SubmitOptions& options) {
  std::vector<CodeReview> reviews = review_code(steps, options);
  if (const std::string change = describe_unanswered(reviews); !change.empty()) {
    steps.front().listener().warn(
        fmt::format("{}, so `run` will ask what to do; {}", change, how_to_answer));
  }
  for (CodeReview& review : reviews) {
    review.settle(OnChange::keep);
  }
}

}  // namespace sweepq

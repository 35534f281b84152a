#include "runner/resumption.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include <re2/re2.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/json.h"
#include "runner/output_sample.h"

namespace sweepq {

SWEEPQ_JSON_FIELDS(Handover, is_told_to_resume, checkpoint, counter, counter_pattern, old_summary)

namespace {

using StepValues = std::set<double>;

Path file_of_last_attempt(const Workspace& workspace, AttemptId next, const char* name) {
  return workspace.attempt_dir({next.trial, next.number - 1}) / name;
}

OutputSample sample_of(const Workspace& workspace, AttemptId attempt, const Handover& handover) {
  return {AttemptFolder(workspace.attempt_dir(attempt)), handover.counter,
          handover.counter_pattern};
}

template <class Item>
std::vector<Item> only_in(const std::set<Item>& one, const std::set<Item>& other) {
  std::vector<Item> items;
  std::ranges::set_difference(one, other, std::back_inserter(items));
  return items;
}

/// Whether `later` leaves out steps that `earlier` took, and goes on to new ones. Values that both
/// have say nothing, as they may be settings, or an evaluation before the first step.
bool moves_on(const StepValues& earlier, const StepValues& later) {
  const std::vector<double> left_out = only_in(earlier, later);
  const std::vector<double> added = only_in(later, earlier);
  if (left_out.empty() || added.empty()) {
    return false;
  }
  // A script that reports by the clock hardly ever names the same step twice.
  const bool starts_later =
      left_out.size() > 1 && added.front() > left_out[1] && added.back() > left_out.back();
  return added.front() > left_out.back() || starts_later;
}

/// Whether `test` holds for the values of a counter that both have.
template <class Test>
bool any_counter(const OutputSample& earlier, const OutputSample& later, Test test) {
  return std::ranges::any_of(later.steps(), [&](const auto& counter) {
    const auto before = earlier.steps().find(counter.first);
    return before != earlier.steps().end() && test(counter.first, before->second, counter.second);
  });
}

/// The first attempt to report a step shows where a trial starts from nothing.
OutputSample first_with_steps(const Workspace& workspace, AttemptId last,
                              const Handover& handover) {
  for (int number = 1;; ++number) {
    OutputSample sample = sample_of(workspace, {last.trial, number}, handover);
    if (!sample.steps().empty() || number + 1 >= last.number) {
      return sample;
    }
  }
}

/// Changes with the content of small files, and whenever a large one is written.
std::string fingerprint_of_files(const Path& folder) {
  constexpr std::int64_t small = 65536;
  constexpr int most_read = 1000;
  std::uint64_t sum = 0;
  int files = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    if (entry->is_regular_file(error)) {
      const bool is_read = size_of_file(*entry) <= small && ++files <= most_read;
      const auto written = entry->last_write_time(error).time_since_epoch().count();
      sum += Hasher()
                 .add(entry->path().native())
                 .add(is_read ? read_file(*entry) : std::to_string(written))
                 .digest();
    }
  }
  return to_hex(sum);
}

/// An attempt that only gets a little further than the last has no line that the last lacks.
bool say_different_things(const std::set<std::string>& one, const std::set<std::string>& other) {
  return !std::ranges::includes(one, other) && !std::ranges::includes(other, one);
}

std::set<std::string> lines_on_resuming(const OutputSample& sample) {
  static const RE2 of_resuming("(?i)resum|restor|continu");
  std::set<std::string> lines = sample.lines();
  std::erase_if(lines,
                [](const std::string& line) { return !RE2::PartialMatch(line, of_resuming); });
  return lines;
}

bool shows_no_progress(const Workspace& workspace, AttemptId attempt, bool has_same_files) {
  const Handover handover = read_handover(workspace, attempt);
  const OutputSample before = sample_of(workspace, {attempt.trial, attempt.number - 1}, handover);
  const OutputSample now = sample_of(workspace, attempt, handover);
  const OutputSample first = first_with_steps(workspace, attempt, handover);
  const auto advances = [&](const std::string& name, const StepValues& old,
                            const StepValues& fresh) {
    // Some scripts list the steps that they skip.
    const std::size_t usual = first.steps().contains(name) ? first.steps().at(name).size() : 0;
    return moves_on(old, fresh) || fresh.size() > old.size() + 1 + (usual / 2);
  };
  if (any_counter(before, now, advances)) {
    return false;
  }
  const auto is_counting = [&](const std::string& name, const StepValues&,
                               const StepValues& fresh) {
    // A script that is told how much remains may count from the start again.
    return fresh.size() > 1 && (!handover.is_told_to_resume || name == handover.counter);
  };
  if (any_counter(before, now, is_counting)) {
    // Files prove nothing here: many scripts save checkpoints, and never load one.
    return !say_different_things(lines_on_resuming(before), lines_on_resuming(now));
  }
  return !handover.is_told_to_resume && has_same_files &&
         !say_different_things(before.lines(), now.lines());
}

bool shows_resuming(const Workspace& workspace, AttemptId attempt, const Handover& handover) {
  const OutputSample now = sample_of(workspace, attempt, handover);
  if (now.steps().empty()) {
    return handover.is_told_to_resume;
  }
  const OutputSample first = first_with_steps(workspace, attempt, handover);
  const auto starts_later = [](const std::string&, const StepValues& old, const StepValues& fresh) {
    return *fresh.begin() > *old.begin() || moves_on(old, fresh);
  };
  const bool starts_over =
      now.steps().contains(handover.counter) && first.steps().contains(handover.counter);
  return any_counter(first, now, starts_later) || (handover.is_told_to_resume && !starts_over);
}

}  // namespace

void write_handover(const Workspace& workspace, AttemptId next, Handover handover) {
  try {
    handover.old_summary = SummaryFile{workspace.trial_dir(next.trial)}.stamp();
    const Path file = file_of_last_attempt(workspace, next, "handover");
    make_one_folder(file.parent_path());
    replace_file(file, to_text(handover));
  } catch (const SystemError&) {
    return;
  }
}

Handover read_handover(const Workspace& workspace, AttemptId next) {
  if (next.number == 1) {
    return {.is_told_to_resume = false};
  }
  try {
    return parse_as<Handover>(read_file(file_of_last_attempt(workspace, next, "handover")))
        .value_or(Handover{});
  } catch (const SystemError&) {
    return {};
  }
}

SummaryFile summary_file_of(const Workspace& workspace, AttemptId attempt) {
  return {workspace.trial_dir(attempt.trial), read_handover(workspace, attempt).old_summary};
}

bool resumes_earlier(const Workspace& workspace, AttemptId attempt) {
  const Handover handover = read_handover(workspace, attempt);
  if (attempt.number == 1 || (handover.is_told_to_resume && handover.counter.empty())) {
    return handover.is_told_to_resume;
  }
  return shows_resuming(workspace, attempt, handover);
}

Path ignored_checkpoint(const Workspace& workspace, AttemptId attempt) {
  const Handover handover = read_handover(workspace, attempt);
  const bool shows_steps =
      !handover.checkpoint.empty() && !sample_of(workspace, attempt, handover).steps().empty();
  return shows_steps ? handover.checkpoint : "";
}

int first_counted_attempt(const Workspace& workspace, AttemptId last) {
  AttemptId first = last;
  // One that died before its first step does not undo the work that a later one goes on with.
  const auto is_passed_over = [&] {
    const Handover next = read_handover(workspace, {last.trial, first.number + 1});
    return first != last && !next.is_told_to_resume &&
           sample_of(workspace, first, next).steps().empty();
  };
  while (first.number > 1 && (resumes_earlier(workspace, first) || is_passed_over())) {
    --first.number;
  }
  return first.number;
}

bool repeats_earlier(const Workspace& workspace, AttemptId attempt) {
  try {
    const std::string files = fingerprint_of_files(workspace.trial_dir(attempt.trial));
    replace_file(workspace.attempt_dir(attempt) / "files", files);
    const std::optional<std::string> files_before =
        read_if_exists(file_of_last_attempt(workspace, attempt, "files"));
    return files_before && shows_no_progress(workspace, attempt, files == files_before);
  } catch (const SystemError&) {
    return false;
  }
}

}  // namespace sweepq

#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/files.h"
#include "base/ids.h"
#include "spec/document.h"
#include "spec/script_parser.h"

namespace sweepq {

class JobList;

/// The flags of `run` and `plan` that describe work, as typed.
struct SpecFlags {
  std::optional<Path> file;
  std::vector<std::string> command;   // The words after `--`.
  std::vector<std::string> params;    // Each `-p name=...`.
  std::vector<std::string> metrics;   // Each `--metric name` or `--metric name=regex`.
  std::vector<std::string> only;      // Each `--only name=a,b`.
  std::vector<std::string> settings;  // Each `--set key=value`.
  /// Each `--maximize` and `--minimize` in their order: the key, and the metrics.
  std::vector<std::pair<std::string, std::string>> objectives;
  std::optional<std::string> rows, name, gpus, cpus, memory, time, jobs, target, search, trials,
      budget, prune, retries, timeout, priority, seeds, max_failures;
};

/// An experiment as it was asked for: the file with the flags laid over it, and the other files
/// that it reads. This is what is sent to the controller and stored, so the spec's own keys are the
/// only format that has to stay readable. Reading it again needs no file.
struct Definition {
  Node document;
  /// The text of the CSV, template and config files, by the name that the document gives them.
  std::map<std::string, std::string> attachments;
  /// The config files among those count as code, so their hashes are kept too.
  std::map<std::string, std::string> config_hashes;
  /// The spec file's path from the project folder. Empty for a run given by flags alone.
  std::string file;
  /// Where relative paths start, from the project folder: the file's folder, else the current one.
  Path folder;
  std::vector<std::string> only;
  /// `-j` was given, so trials do not wait for CPUs.
  bool ignores_cpu_count = false;
  /// The command came after `--`, so it gets `{args}` unless it passes a parameter itself.
  bool implies_args = false;
  /// The command is filled in and run as it stands: values are not fitted to the program, and only
  /// a script's last status counts. Other tools do so with their files, and so did 0.2.0.
  bool is_verbatim = false;
  ScriptParser parser;
  /// The target's settings, but for the local one's limits. Trial ids do not cover these.
  Node target_defaults;
  /// What `--set` gives under `target` and `targets`. It goes into those settings on submission.
  Node target_overrides;
  /// The document's `deadline`, as the submitter's clock and time zone had it.
  std::optional<TimePoint> deadline;
  /// If `target` is a list: the settings of those after the first, by name.
  Node further_targets;
  /// The step has several targets, so this one need not suit all of its trials.
  bool has_other_targets = false;
  /// Ready trials, in place of the document's command and parameters.
  std::shared_ptr<const JobList> jobs;
  /// For trials whose code has changed: the id that each has now, by the one that it first had.
  std::map<TrialId, TrialId> reruns;
  /// Once a pipeline has been split: the step that this is, and every step's name with that of the
  /// step in its `for_each`.
  std::string step = "main";
  std::map<std::string, std::string> pipeline;

  bool operator==(const Definition&) const = default;
};

/// `project` is the folder that holds the workspace. Both folders are absolute.
Definition load_definition(const SpecFlags& flags, const Path& current_folder, const Path& project);

/// Lays the flags over a document that was read in `folder`, and attaches the files that it names.
void complete_definition(Definition& definition, const SpecFlags& flags, const Path& current_folder,
                         const Path& folder);

/// The same for every way of spelling the two folders.
Path path_from_project(const Path& folder, const Path& project);

/// Offers a similar name if there is no such file. `name` is how the user spelled it.
void require_file(const Path& path, const std::string& name, const SourcePosition& where);

/// UTF-8 text with no NUL in it.
std::string encode_definition(const Definition& definition);
Definition decode_definition(std::string_view encoded);

}  // namespace sweepq

#include "runner/output_sizes.h"

#include <algorithm>

#include "base/hash.h"
#include "runner/metric_reader.h"

namespace sweepq {

OutputSizes measure_output(const AttemptFolder& folder, const Path& trial_dir) {
  return {fresh_size_of_file(folder.log()), fresh_size_of_file(folder.metrics_file()),
          fresh_size_of_file(folder.logged_file()), hash_bytes(SummaryFile{trial_dir}.read())};
}

bool has_output_arrived(const Outcome& outcome, const AttemptFolder& folder,
                        const Path& trial_dir) {
  if (!outcome.output) {
    return true;
  }
  // NFS forgets which files were absent when it sees that their folder has changed.
  fresh_size_of_file(folder.path());
  fresh_size_of_file(trial_dir);
  const OutputSizes seen = measure_output(folder, trial_dir);
  return seen.log >= outcome.output->log && seen.metrics >= outcome.output->metrics &&
         seen.logged >= outcome.output->logged && seen.summary_hash == outcome.output->summary_hash;
}

bool are_listed_files_visible(const Path& folder) {
  return std::ranges::all_of(list_folder(folder),
                             [&](const std::string& name) { return path_exists(folder / name); });
}

}  // namespace sweepq

#include "runner/checkpoints.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <tuple>

#include <re2/re2.h>

#include "base/json.h"
#include "runner/isolation/owner_record.h"

namespace sweepq {
namespace {

bool is_numbered_folder_name(const Path& path) {
  static const RE2 name(R"((?i)(global_?)?(checkpoint|ckpt|step|epoch|iter)[-_=]?\d+)");
  return RE2::FullMatch(path.filename().native(), name);
}

bool is_named_like_checkpoint(const Path& file) {
  static const RE2 name(
      R"((?i)checkpoint|ckpt|^(model|weights|state|optimizer)[-_]?\d*(\.|$))"
      R"(|(model|weights).*\.(bin|h5|hdf5)|\.(pt|pth|safetensors|pkl|pickle|keras|joblib|msgpack|npz|ubj|distcp)(\.|$))");
  static const RE2 source(R"(\.(py|pyc|sh|ipynb|ya?ml|toml|md)$)");
  const std::string text = file.filename();
  return !is_named_like_log(file) && RE2::PartialMatch(text, name) &&
         !RE2::PartialMatch(text, source);
}

/// The first entries, in no order. Empty if it is no folder, or cannot be read.
std::vector<fs::directory_entry> first_entries(const Path& folder) {
  constexpr std::size_t most = 1000;
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end && entries.size() < most;
       entry.increment(error)) {
    if (!entry->path().filename().native().starts_with('.')) {
      entries.push_back(*entry);
    }
  }
  return entries;
}

bool is_a_folder(const Path& path) {
  std::error_code absent;
  return fs::is_directory(path, absent);
}

std::vector<Path> matches_of_pattern(const AttemptRequest& request) {
  std::vector<Path> matches;
  if (request.checkpoint_glob) {
    matches = match_glob(trial_dir_of(request), *request.checkpoint_glob);
    std::ranges::transform(matches, matches.begin(), without_trailing_slash);
  }
  return matches;
}

TimePoint modified_at(const Path& path) {
  return TimePoint(std::chrono::floor<Duration>(std::chrono::nanoseconds(modified_time_of(path))));
}

/// Folders are made anew when a trial's files move, so only the times of files tell.
TimePoint last_write_in(const Path& path) {
  if (!is_a_folder(path)) {
    return modified_at(path);
  }
  TimePoint last;
  for (const fs::directory_entry& entry : first_entries(path)) {
    std::error_code gone;
    last = std::max(last, entry.is_symlink(gone) ? last : last_write_in(entry));
  }
  return last;
}

std::string name_without_numbers(const Path& path) {
  static const RE2 number(R"(\d+)");
  std::string name = path.filename();
  RE2::GlobalReplace(&name, number, "0");
  return name;
}

/// It and those beside it whose names differ only in their numbers, in the order of those.
std::vector<Path> series_of(const Path& checkpoint) {
  const std::string kind = name_without_numbers(checkpoint);
  std::vector<Path> series;
  std::ranges::copy_if(first_entries(checkpoint.parent_path()), std::back_inserter(series),
                       [&](const Path& other) { return name_without_numbers(other) == kind; });
  std::ranges::sort(series, {},
                    [](const Path& path) { return std::pair(path.native().size(), path); });
  return series;
}

/// The file begins with the length of a JSON header, which says where each tensor ends.
bool has_every_tensor(const Path& file) {
  std::uint64_t header_size = 0;
  const auto size = static_cast<std::uint64_t>(size_of_file(file));
  constexpr std::uint64_t longest_header = 100'000'000;  // As the format has it.
  const std::string start = read_file(file, sizeof header_size);
  std::memcpy(&header_size, start.data(), start.size());
  const std::uint64_t data_start = sizeof header_size + header_size;
  if (header_size > longest_header || data_start > size) {
    return false;
  }
  const std::optional<Json> header =
      parse_json(read_file(file, data_start).substr(sizeof header_size));
  return header && std::ranges::all_of(*header, [&](const Json& tensor) {
           const Json::json_pointer end("/data_offsets/1");
           return !tensor.contains(end) || tensor.at(end) <= size - data_start;
         });
}

Integrity integrity_of_file(const Path& file, const std::optional<Path>& before) {
  const auto whole_if = [](bool is_whole) {
    return is_whole ? Integrity::whole : Integrity::cut_off;
  };
  constexpr std::size_t longest_zip_ending = 65'557;
  constexpr std::int64_t largest_parsed = 64 << 20;
  const std::int64_t size = size_of_file(file);
  const std::string start = read_file(file, 4);
  if (start == "PK\3\4") {
    return whole_if(read_tail(file, longest_zip_ending).find("PK\5\6") != std::string::npos);
  }
  if (size > 0 && file.extension() == ".safetensors" && has_every_tensor(file)) {
    return Integrity::whole;
  }
  if (file.extension() == ".json" && size <= largest_parsed && parse_json(read_file(file))) {
    return Integrity::whole;
  }
  if (start.starts_with('\x80') && read_tail(file, 1) == ".") {
    return Integrity::whole;
  }
  return before && size < size_of_file(*before) * 3 / 4 ? Integrity::cut_off : Integrity::unknown;
}

}  // namespace

bool is_named_like_log(const Path& file) {
  static const RE2 name(
      R"((?i)(^|[^a-z])logs?([^a-z]|$)|tfevents|-(wal|shm|journal)$|\.(csv|tsv|jsonl|out|err|wandb|lock|db|sqlite3?)$)");
  return RE2::PartialMatch(file.filename().native(), name);
}

std::optional<Path> checkpoint_holding(const Path& file, const AttemptRequest& request) {
  if (is_named_like_log(file)) {
    return std::nullopt;
  }
  for (const Path& match : matches_of_pattern(request)) {
    if (is_inside(file, match)) {
      return match;
    }
  }
  if (is_numbered_folder_name(file.parent_path())) {
    return file.parent_path();
  }
  return is_named_like_checkpoint(file) ? std::optional(file) : std::nullopt;
}

std::vector<Path> find_checkpoints(const Path& folder) {
  constexpr int deepest = 4;
  constexpr std::size_t most_entries = 10'000;
  std::vector<Path> found;
  std::deque<std::pair<Path, int>> unvisited{{folder, 0}};
  for (std::size_t seen = 0; !unvisited.empty() && seen < most_entries; unvisited.pop_front()) {
    const auto [place, depth] = unvisited.front();
    for (const fs::directory_entry& entry : first_entries(place)) {
      ++seen;
      std::error_code gone;
      const bool is_folder = entry.is_directory(gone);
      if (is_folder ? is_numbered_folder_name(entry) : is_named_like_checkpoint(entry)) {
        found.push_back(entry);
      } else if (is_folder && depth < deepest) {
        unvisited.emplace_back(entry, depth + 1);
      }
    }
  }
  return found;
}

std::optional<Path> checkpoint_to_resume(std::vector<Path> all) {
  const auto is_called_so = [](const Path& one) {
    static const RE2 name("(?i)checkpoint|ckpt|last|latest");
    return is_numbered_folder_name(one) || RE2::PartialMatch(one.filename().native(), name);
  };
  std::erase_if(all, [&](const Path& one) {
    return !is_called_so(one) && one.extension() != ".pt" && one.extension() != ".pth";
  });
  const auto newest = std::ranges::max_element(all, {}, [&](const Path& one) {
    return std::tuple(is_called_so(one), last_write_in(one), one.native().size(), one);
  });
  return newest == all.end() ? std::nullopt : std::optional(*newest);
}

std::vector<Path> own_checkpoints(const AttemptRequest& request) {
  return request.checkpoint_glob ? matches_of_pattern(request)
                                 : find_checkpoints(trial_dir_of(request));
}

std::vector<Path> checkpoints_elsewhere(const AttemptRequest& request) {
  static const RE2 word(R"(([^\s'"=]+))");
  std::vector<Path> folders;
  for (const std::string& text : request.command) {
    re2::StringPiece rest(text);
    for (std::string name; RE2::FindAndConsume(&rest, word, &name);) {
      folders.push_back((Path(request.workdir) / name).lexically_normal());
    }
  }
  folders.emplace_back(request.workdir);
  const Path trials = trial_dir_of(request).parent_path();
  std::vector<Path> found;
  for (const Path& folder : folders) {
    std::ranges::copy_if(find_checkpoints(folder), std::back_inserter(found),
                         [&](const Path& one) { return !is_inside(one, trials); });
  }
  return found;
}

TimePoint last_change_of(const Path& checkpoint) {
  TimePoint last = modified_at(checkpoint);
  for (const fs::directory_entry& entry : first_entries(checkpoint)) {
    last = std::max(last, modified_at(entry));
  }
  return last;
}

std::optional<Path> checkpoint_before(const Path& checkpoint) {
  const std::vector<Path> series = series_of(checkpoint);
  const auto place = std::ranges::find(series, checkpoint);
  return place == series.begin() || place == series.end() ? std::nullopt
                                                          : std::optional(*(place - 1));
}

bool is_superseded(const Path& checkpoint) {
  const std::vector<Path> series = series_of(checkpoint);
  return std::any_of(std::ranges::find(series, checkpoint), series.end(), [&](const Path& later) {
    return later != checkpoint && last_change_of(later) >= modified_at(checkpoint);
  });
}

bool lacks_files(const Path& checkpoint) {
  if (!is_a_folder(checkpoint)) {
    return false;
  }
  const std::vector<fs::directory_entry> present = first_entries(checkpoint);
  const auto has = [&](const Path& file) {
    return std::ranges::count(present, name_without_numbers(file), name_without_numbers) > 0;
  };
  if (const std::optional<Path> before = checkpoint_before(checkpoint)) {
    return !std::ranges::all_of(first_entries(*before), has);
  }
  return present.empty() || (has("training_args.bin") && !has("trainer_state.json"));
}

Integrity integrity_of(const Path& checkpoint) {
  const std::optional<Path> before = checkpoint_before(checkpoint);
  if (!is_a_folder(checkpoint)) {
    return integrity_of_file(checkpoint, before);
  }
  Integrity worst = lacks_files(checkpoint) ? Integrity::cut_off : Integrity::whole;
  for (const fs::directory_entry& entry : first_entries(checkpoint)) {
    const auto its_before = before ? std::optional(*before / entry.path().filename()) : before;
    worst = std::max(
        worst, entry.is_regular_file() ? integrity_of_file(entry, its_before) : Integrity::unknown);
  }
  return worst;
}

}  // namespace sweepq
